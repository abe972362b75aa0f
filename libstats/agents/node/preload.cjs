// Starts vmctop's Node.js agent in this thread. Any version of Node.js may run this, so the syntax
// is old, and nothing may throw or print.
'use strict';

// The option with which `vmctop run` loads this file. It comes first in NODE_OPTIONS.
var OWN_OPTION = '-r "' + __filename.replace(/["\\]/g, '\\$&') + '"';

var OLDEST_RELEASE = 18;
// The values of process.versions.modules in Node.js 18, 20, 22, 24, 25 and 26.
var TESTED_ABIS = ['108', '115', '127', '137', '141', '147'];
var MAX_READS = 10;

// Returns the old generation's limit in megabytes from the flags, or 0 if they set none. V8 itself
// reports only the limit of the whole heap.
function givenOldLimit() {
    // A word with blanks is a program for -e.
    var words = process.execArgv.filter(function(word) { return !/\s/.test(word); });
    var flags = ' ' + (process.env.NODE_OPTIONS || '').replace(/"/g, '') + ' ' + words.join(' ');
    function last(pattern) {
        var value = 0;
        for (var found; (found = pattern.exec(flags));)
            value = Number(found[1]);
        return value;
    }
    // A percentage overrides a size, wherever each is given.
    var percentage = last(/ --max[-_]old[-_]space[-_]size[-_]percentage[= ]+(\S+)/g);
    if (!percentage)
        return last(/ --?max[-_]old[-_]space[-_]size=(\d+)/g);
    var allowed = process.constrainedMemory();
    var memory = allowed > 0 && allowed < Math.pow(2, 64) ? allowed : require('os').totalmem();
    return Math.floor(Math.floor(memory / 1048576) * percentage / 100);
}

// The folder's own name may be a secret, as in `node .`, where it is the working directory's.
function packageName(fs, folder) {
    try {
        var json = JSON.parse(fs.readFileSync(folder + '/package.json', 'utf8'));
        return (json.name || json.main).split('/').pop().replace(/^\.*$/, 'index.js');
    } catch (error) {
        return 'index.js';
    }
}

function script() {
    var file = process.argv[1], fs = require('fs');
    if (process._eval !== undefined || !file || file === '-')
        return '';
    return fs.existsSync(file + '/') ? packageName(fs, file) : file.split('/').pop();
}

function addOwnOption(env) {
    env.NODE_OPTIONS = OWN_OPTION + (env.NODE_OPTIONS === undefined ? '' : ' ' + env.NODE_OPTIONS);
    return env;
}

// Returns whether the option was present.
function removeOwnOption() {
    var options = process.env.NODE_OPTIONS;
    if (options === undefined || (options + ' ').indexOf(OWN_OPTION + ' ') !== 0)
        return false;
    if (options === OWN_OPTION)
        delete process.env.NODE_OPTIONS;
    else
        process.env.NODE_OPTIONS = options.slice(OWN_OPTION.length + 1);
    return true;
}

function isReadable() {
    try {
        var fs = require('fs');
        fs.closeSync(fs.openSync(__filename));
        return true;
    } catch (error) {
        return false;
    }
}

// Returns the options to override for a new worker. A worker normally inherits this preload, and
// fails if it cannot read the file. A worker with its own env or execArgv inherits nothing, and reads
// NODE_OPTIONS again. If that comes from an env of its own, it fails on process-wide options such as
// --use-openssl-ca.
function optionsForWorker(given, sharesEnv) {
    var hasEnv = typeof given.env === 'object' && given.env !== null;
    if (!hasEnv && !sharesEnv && given.env !== undefined && given.env !== null)
        return {};
    var env = hasEnv ? given.env : process.env;
    if (!hasEnv && !given.execArgv) {
        if (isReadable())
            return {};
        return sharesEnv || env.NODE_OPTIONS ? {execArgv: []} : {env: Object.assign({}, env)};
    }
    if (!isReadable() || /permission|policy|no.addons/.test(given.execArgv + ' ' + env.NODE_OPTIONS))
        return {};
    if (hasEnv)
        return {env: addOwnOption(Object.assign({}, env))};
    addOwnOption(process.env);
    return {};
}

function wrapWorkerConstructor(threads) {
    var Worker = new Proxy(threads.Worker, {
        construct: function(target, given, subclass) {
            var options = given[1] === undefined ? {} : given[1];
            try {
                if (typeof options === 'object' && options !== null) {
                    var replaced = optionsForWorker(options, options.env === threads.SHARE_ENV);
                    given[1] = Object.setPrototypeOf(replaced, options);
                }
                return Reflect.construct(target, given, subclass);
            } finally {
                removeOwnOption();
            }
        }
    });
    threads.Worker = Worker.prototype.constructor = Worker;
}

// Returns the first thing in which the agent's view of V8 differs from Node.js's own, if any.
function findDifference(agent) {
    var v8 = require('v8'), constants = require('perf_hooks').constants;
    var spaces = v8.getHeapSpaceStatistics(), view = agent.describe();
    function differs(ours, theirs) {
        return Object.keys(ours).some(function(key) { return ours[key] !== theirs[key]; });
    }
    var old = spaces.filter(function(space) { return space.space_name === 'old_space'; })[0];
    if (differs(view.constants, constants))
        return 'GC types';
    if (view.heap_size_limit !== v8.getHeapStatistics().heap_size_limit)
        return 'heap statistics';
    if (!old || !view.spaces.new_space || !view.spaces.old_space || differs(view.spaces.old_space, old))
        return 'heap spaces';
}

// The modules that this needs take milliseconds to load, so the tested releases go without it.
function verify(agent) {
    var difference;
    // The sizes are read at two moments, and agree only if nothing was allocated in between.
    for (var reads = 0; reads < MAX_READS; reads++)
        if (!(difference = findDifference(agent)))
            return;
    throw new Error('its V8 has other ' + difference + ' than the agent knows');
}

function loadAgent() {
    var agent = {exports: {}}, release = 'Node.js ' + process.versions.node;
    if (parseInt(process.versions.node, 10) < OLDEST_RELEASE)
        throw new Error('the agent serves Node.js ' + OLDEST_RELEASE + ' and later, and this is ' + release);
    try {
        process.dlopen(agent, __dirname + '/node-agent.node');
        if (TESTED_ABIS.indexOf(process.versions.modules) < 0)
            verify(agent.exports);
    } catch (error) {
        throw new Error('the agent cannot serve ' + release + ': ' + error.message);
    }
    return agent.exports;
}

// process.execve runs neither cleanup hooks nor destructors. The next tick comes only if it fails.
function sayGoodbyeAtExec(agent) {
    if (typeof process.execve !== 'function')
        return;
    require('diagnostics_channel').subscribe('process.execve', function() {
        agent.sayGoodbye();
        process.nextTick(agent.cancelGoodbye);
    });
}

function startAgent(threads) {
    var agent = loadAgent();
    if (threads.isMainThread) {
        agent.start(script(), process.versions.node, 0, givenOldLimit());
        sayGoodbyeAtExec(agent);
    } else {
        agent.start('', process.versions.node, threads.threadId,
                    threads.resourceLimits.maxOldGenerationSizeMb || 0);
    }
}

// The library reports the cause as it loads. The load then fails, because it is not an addon.
function reportUnwatched(error) {
    process.env.VMC_UNWATCHED = error.message;
    try {
        process.dlopen({exports: {}}, __dirname + '/libvmcreport.so');
    } catch (expected) {
        delete process.env.VMC_UNWATCHED;
    }
}

try {
    delete require.cache[__filename];
    var threads = require('worker_threads');
    var isUnderRun = process.env.VMC_RUN !== undefined;
    if (((isUnderRun || !threads.isMainThread) && removeOwnOption()) || isUnderRun)
        wrapWorkerConstructor(threads);
    startAgent(threads);
} catch (error) {
    reportUnwatched(error);
}
