/* `vmctop explain` tells each VM's findings in sentences. */
#include "cli/commands.h"
#include "output/explanation.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Turns the operand into the option that it stands for. */
static struct arguments resolve_operand(const struct arguments *given) {
    struct arguments arguments = *given;
    const char *operand = *given->operands;
    if (!operand)
        return arguments;
    bool is_pid = arguments_is_digits(operand);
    if (is_pid)
        arguments_refuse_operands(given->operands + 1);
    else if (!strpbrk(operand, "/.*?[") && strcmp(operand, "-") != 0 &&
             access(operand, F_OK) != 0 && errno == ENOENT)
        message_fail(STATUS_USAGE, "there is no file '%s'; to select a VM by name, use --vm",
                     operand);
    enum option_id option = is_pid ? OPTION_VM : OPTION_FROM;
    if (given->values[option])
        message_fail(STATUS_USAGE, "give either %s, not both",
                     is_pid ? "a pid or --vm" : "a file or --from");
    arguments.values[option] = operand;
    return arguments;
}

static int report_no_vms(const struct fleet *fleet) {
    const char *place = fleet->source.is_live ? "segment " : "";
    if (fleet->selection)
        message_fail(STATUS_FAILED, "no VM in %s%s matches '%s'; `vmctop show vms` lists them",
                     place, fleet->source.name, fleet->selection);
    message_print(fleet->source.is_live ? "no VMs in %s%s" : "no VMs in that part of %s%s", place,
                  fleet->source.name);
    return STATUS_OK;
}

/* A host may have run thousands of scripts, about which there is nothing to say. */
static bool is_left_out(const struct fleet *fleet, const struct vm *vm) {
    static const size_t few_logged_runs = 10;
    return !fleet->selection &&
           fleet->vms.count > (vm_row_is_log_file(&vm->row) ? few_logged_runs : 1) &&
           vm->row.state == STATE_EXITED && !vm->findings.count && !vm->log.earlier.count;
}

static int explain_fleet(const struct fleet *fleet) {
    if (!fleet->vms.count)
        return report_no_vms(fleet);
    struct vector vms = {0};
    for (size_t i = 0; i < fleet->vms.count; i++)
        if (!is_left_out(fleet, fleet->vms.items[i]))
            vector_add(&vms, fleet->vms.items[i]);
    table_sort(&vms_table, (struct order){0}, &vms);
    for (size_t i = 0; i < vms.count; i++) {
        fputs(i ? "\n" : "", stdout);
        explanation_write(stdout, vms.items[i]);
    }
    if (vms.count < fleet->vms.count)
        printf("%sVMs that exited with no finding: %zu. Name one with --vm.\n",
               vms.count ? "\n" : "", fleet->vms.count - vms.count);
    vector_free(&vms);
    return STATUS_OK;
}

static int explain_vms(const struct arguments *given) {
    struct arguments arguments = resolve_operand(given);
    struct app app;
    bool has_several = *given->operands && given->operands[1];
    setup_app(&app, &arguments,
              (struct app_options){.source.paths =
                                       has_several ? (const char *const *)given->operands : NULL,
                                   .is_one_shot = true});
    setup_refresh(&app);
    if (*app.fleet.warning)
        message_print("%s", app.fleet.warning);
    int status = explain_fleet(&app.fleet);
    app_close(&app);
    return status;
}

static int explain(const struct arguments *arguments) {
    int status = STATUS_OK;
    if (arguments->values[OPTION_RULES]) {
        arguments_refuse_operands(arguments->operands);
        explanation_write_rules(stdout);
    } else {
        status = explain_vms(arguments);
    }
    message_check_output(fflush(stdout) == 0 && !ferror(stdout));
    return status;
}

const struct command explain_command = {
    .name = "explain",
    .operands = "[PID|FILE...]",
    .description = "Say what is wrong with each VM, with the evidence and what to do.\n"
                   "It also says what could not be checked, and how to get the data.\n"
                   "FILE is a GC log, a recording, or a folder of either. Use - to read a pipe.",
    .options = TAKES_ANY_SOURCE | TAKES(RULES),
    .run = explain};
