// Starts vmctop's Node.js agent in this thread. Every Node.js that inherits NODE_OPTIONS runs this,
// so the syntax is old, and nothing may throw or print.
'use strict';

// V8 tells only the limit of the whole heap. This one is in megabytes, and 0 if not given.
function givenOldLimit() {
    var flags = (process.env.NODE_OPTIONS || '').split(' ').concat(process.execArgv), megabytes = 0;
    flags.forEach(function(flag) {
        var found = /^"?--max[-_]old[-_]space[-_]size=(\d+)"?$/.exec(flag);
        megabytes = found ? Number(found[1]) : megabytes;
    });
    return megabytes;
}

function script() {
    var file = process.argv[1];
    return process._eval !== undefined || !file || file === '-' ? '' : file.split('/').pop();
}

try {
    delete require.cache[__filename];
    var agent = {exports: {}};
    // There is no such file for a version that the agent was not built for.
    process.dlopen(agent, __dirname + '/node-agent-' + process.versions.modules + '.node');
    if (agent.exports.onMainThread()) {
        agent.exports.start(script(), process.versions.node, 0, givenOldLimit());
    } else {
        // Only here, since it takes milliseconds to load.
        var worker = require('worker_threads');
        agent.exports.start('', process.versions.node, worker.threadId,
                            worker.resourceLimits.maxOldGenerationSizeMb || 0);
    }
} catch (error) {
    // The program runs unwatched.
}
