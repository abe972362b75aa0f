/* The NODE_OPTIONS value that loads the Node.js agent, and the options that rule the agent out. */
#include "agent_variable.h"
#include "environment.h"
#include "files.h"
#include "run.h"

static const char in_coverage[] = "the agent would be in the coverage report";

static const struct {
    const char *flag, *cause;
} restrictions[] = {
    /* Some versions exit with an error if they may not read a preloaded module. */
    {"--permission", "the permission model allows no agent"},
    {"--experimental-permission", "the permission model allows no agent"},
    {"--experimental-policy", "a policy allows no agent"},
    {"--no-addons", "--no-addons allows no agent"},
    {"--build-snapshot", "the agent would be in the snapshot"},
    {"--experimental-test-coverage", in_coverage},
};

/* Returns the text after the flag, or NULL. Node.js reads _ as -, and drops quotes in
 * NODE_OPTIONS. */
static const char *after_flag(const char *word, const char *flag) {
    for (; *flag; word++)
        if (*word != '"' && (*word == '_' ? '-' : *word) != *flag++)
            return NULL;
    return word;
}

static const char *restriction_of(const char *word) {
    for (size_t i = 0; i < sizeof restrictions / sizeof *restrictions; i++)
        if (after_flag(word, restrictions[i].flag))
            return restrictions[i].cause;
    return NULL;
}

static bool may_mention(const char *path, const char *part) {
    struct text text;
    bool mentions = !files_map(path, &text) || memmem(text.start, text.length, part, strlen(part));
    files_unmap(text);
    return mentions;
}

/* Returns the flag's value if the first of these words is that flag, and otherwise NULL. */
static const char *value_of(char *const *words, const char *flag) {
    const char *rest = after_flag(*words, flag);
    return !rest ? NULL : *rest == '=' ? rest + 1 : *rest ? NULL : words[1];
}

static const char *restriction_in_file(char *const *words, bool has_options) {
    const char *path = value_of(words, "--env-file");
    path = path ? path : value_of(words, "--env-file-if-exists");
    if (path && !has_options && may_mention(path, node_options.name))
        return "the agent's option would replace the NODE_OPTIONS in its --env-file; "
               "set them in the environment instead";
    path = after_flag(*words, "--experimental-default-config-file")
               ? "node.config.json"
               : value_of(words, "--experimental-config-file");
    if (path && (may_mention(path, "permission") || may_mention(path, "coverage")))
        return "its configuration file may allow no agent";
    return NULL;
}

static const char *find_restriction(char *const *arguments, const char *options) {
    const char *cause = NULL;
    for (const char *word = options; word && *word && !cause; word += strspn(word, " ")) {
        cause = restriction_of(word);
        word += strcspn(word, " ");
    }
    /* The script ends Node.js's own options, but a word after a flag may be that flag's value. */
    bool may_be_value = false;
    for (char *const *word = arguments + 1; *word && !cause; word++) {
        if (strcmp(*word, "--") == 0 || (**word != '-' && !may_be_value))
            break;
        may_be_value = **word == '-' && !strchr(*word, '=');
        cause = restriction_of(*word);
        cause = cause ? cause : restriction_in_file(word, options);
    }
    return cause;
}

static struct blocker find_blocker(char *const *arguments, char *const *environment,
                                   const char *agent) {
    const char *cause =
        find_restriction(arguments, environment_get(environment, node_options.name));
    /* The test runner gives its children this variable in place of the flag, and so does c8. */
    const char *coverage = environment_get(environment, "NODE_V8_COVERAGE");
    if (!cause && coverage && *coverage)
        cause = in_coverage;
    if (cause)
        return (struct blocker){cause, true};
    return (struct blocker){files_is_readable(agent) ? NULL : UNREADABLE_AGENT, false};
}

/* Our option comes first, so that the agent loads before a module that takes over require(), such
 * as Yarn's. preload.cjs relies on this exact spelling. */
static void write_options(const char *agent, const char *user_value, char *value) {
    /* The agent of another install would publish the same VM a second time. */
    if (user_value && strstr(user_value, RUN_NODE_AGENT)) {
        stpcpy(value, user_value);
        return;
    }
    value = stpcpy(value, "-r \"");
    for (; *agent; *value++ = *agent++)
        if (strchr("\"\\", *agent))
            *value++ = '\\';
    stpcpy(stpcpy(value, user_value ? "\" " : "\""), user_value ? user_value : "");
}

const struct agent_variable node_options = {"NODE_OPTIONS", RUN_NODE_AGENT, find_blocker,
                                            write_options};
