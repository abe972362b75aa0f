#include "console/bindings.h"

#include "console/inspect/inspections.h"
#include "console/screens/screens.h"
#include "console/seek.h"

#include <curses.h>
#include <limits.h>
#include <sys/param.h>

#define CONTROL(letter) ((letter) - '@')

/* Where the keys apply */

static bool is_live(const struct console *console) {
    return console->fleet->source.is_live;
}

static bool can_seek(const struct console *console) {
    return console->fleet->source.can_seek;
}

static bool can_go_back(const struct console *console) {
    return !screen_is_root(console) || *screen_grid(console)->filter;
}

static bool can_open(const struct console *console) {
    const struct screen *screen = screen_current(console);
    return screen->open && (!screen->can_open || screen->can_open(console));
}

static bool on_grid(const struct console *console) {
    return screen_grid(console);
}

static bool on_table(const struct console *console) {
    return on_grid(console) && screen_current(console)->kind != SCREEN_CHOOSER;
}

static bool on_tree(const struct console *console) {
    return on_grid(console) && screen_grid(console)->spec->children;
}

static bool rows_have_vm(const struct console *console) {
    return on_grid(console) && table_field(screen_grid(console)->spec->table, "vm");
}

static bool on_closures(const struct console *console) {
    const struct screen *screen = screen_current(console);
    return screen == &closures_screen || screen == &vm_closures_screen;
}

static bool on_shared(const struct console *console) {
    return screen_current(console) == &shared_screen;
}

static bool on_inspection(const struct console *console) {
    return inspection_of(screen_current(console));
}

static bool on_vm(const struct console *console) {
    return screen_is_root(console) || screen_current(console) == &cycles_screen;
}

static bool can_attach(const struct console *console) {
    return is_live(console) && on_vm(console);
}

static bool can_inspect(const struct console *console) {
    return on_vm(console) || screen_current(console) == &summary_screen || on_inspection(console);
}

static bool on_findings(const struct console *console) {
    return screen_current(console) == &findings_screen;
}

static bool can_find_suspects(const struct console *console) {
    return can_inspect(console) || on_findings(console) ||
           screen_current(console) == &explanation_screen ||
           screen_current(console) == &memory_screen || screen_current(console) == &menu_screen;
}

/* A dump that the current inspection requested is stopped before that inspection's own profile. */
static struct task *task_to_stop(const struct console *console) {
    const struct inspect_state *state = &console->inspect;
    const struct inspection *inspection = inspection_of(screen_current(console));
    if (inspection && state->requested && !state->shows_requested &&
        task_is_running(inspection_task(console, state->requested)))
        inspection = state->requested;
    else if (screen_current(console) == &menu_screen)
        inspection = menu_selected(console);
    return inspection ? inspection_task(console, inspection) : NULL;
}

static bool can_stop(const struct console *console) {
    return screen_is_root(console) ? inspection_any_running(console)
                                   : task_is_running(task_to_stop(console));
}

/* Where the key bar offers them. On the inspections' screens it needs the space for their keys. */

static bool not_inspecting(const struct console *console) {
    const struct screen *screen = screen_current(console);
    return !on_inspection(console) && screen != &menu_screen && screen != &confirm_screen;
}

static bool offers_findings(const struct console *console) {
    return not_inspecting(console) && !on_findings(console);
}

static bool not_on_memory(const struct console *console) {
    return screen_current(console) != &memory_screen;
}

static bool offers_hiding(const struct console *console) {
    return screen_is_root(console) && vms_has_clean_exit(console);
}

static bool offers_pools(const struct console *console) {
    return not_inspecting(console) && console->fleet->pools.count;
}

static bool offers_inspect(const struct console *console) {
    return not_inspecting(console) && !inspection_why_unavailable(console);
}

static bool offers_suspects(const struct console *console) {
    const struct finding_row *finding = on_findings(console) ? screen_selected_row(console) : NULL;
    return not_inspecting(console) &&
           suspects_are_offered(console, finding ? fleet_find(console->fleet, finding->vm)
                                                 : screen_vm(console));
}

/* What the keys do */

static long lines_to_move(int key, int page) {
    switch (key) {
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_PPAGE:
        return -page;
    case KEY_NPAGE:
        return page;
    case KEY_HOME:
        return INT_MIN;
    case KEY_END:
        return INT_MAX;
    default:
        return 1;
    }
}

static void move_vertically(struct console *console) {
    struct grid *grid = screen_grid(console);
    struct page *page = &screen_current_view(console)->page;
    if (grid) {
        grid_select(grid, (long)grid->selected + lines_to_move(console->key, grid->body.height));
        grid->pinned = grid->pinned && console->key != KEY_HOME;
    } else {
        long top = page->top + lines_to_move(console->key, page->height);
        page->top = (int)MAX(MIN(top, page->lines - page->height), 0);
    }
}

static void move_sideways(struct console *console) {
    grid_scroll_sideways(screen_grid(console), console->key == KEY_RIGHT ? 1 : -1);
}

static void open_row(struct console *console) {
    if (on_grid(console))
        grid_pin(screen_grid(console));
    if (!on_grid(console) || screen_selected_row(console))
        screen_current(console)->open(console);
}

static void go_back(struct console *console) {
    struct grid *grid = screen_grid(console);
    if (grid && *grid->filter) {
        *grid->filter = '\0';
        screen_reload(console);
    } else {
        screen_close(console);
    }
}

static void switch_screen(struct console *console) {
    static const struct screen *const by_key[] = {
        ['v'] = &vms_screen,        ['a'] = &alarms_screen, ['p'] = &plan_screen,
        ['c'] = &all_cycles_screen, ['S'] = &shared_screen, ['C'] = &closures_screen};
    const struct screen *screen = by_key[console->key];
    screen_open(console, &vms_screen);
    screen_open(console, screen);
}

static void show_holds(struct console *console) {
    screen_open(console, &holds_screen);
}

static void toggle_per_vm(struct console *console) {
    bool was_summed = screen_current(console) == &closures_screen;
    screen_close(console);
    screen_open(console, was_summed ? &vm_closures_screen : &closures_screen);
}

/* Makes the selected row's VM the one that the next screen is about. Returns false without one.
 */
static bool use_selected_vm(struct console *console) {
    struct grid *grid = screen_grid(console);
    const void *row = screen_is_root(console) ? screen_vm(console) : grid_selected_row(grid);
    grid_pin(grid);
    const char *vm = row ? field_text(table_field(grid->spec->table, "vm"), row) : NULL;
    if (vm)
        screen_set_vm(console, vm);
    return vm;
}

static void show_summary(struct console *console) {
    if (use_selected_vm(console) || screen_current(console) == &cycles_screen)
        screen_open(console, &summary_screen);
}

static void show_memory(struct console *console) {
    if (use_selected_vm(console) || screen_current(console) == &cycles_screen)
        screen_open(console, &memory_screen);
}

static void show_details(struct console *console) {
    if (use_selected_vm(console) || screen_current(console) == &cycles_screen)
        vm_details_open_screen(console);
}

static void show_menu(struct console *console) {
    if (!screen_is_root(console) || use_selected_vm(console))
        screen_open(console, &menu_screen);
}

static void show_suspects(struct console *console) {
    if ((!screen_is_root(console) && !on_findings(console)) || use_selected_vm(console))
        inspection_open(console, &suspects_inspection, true);
}

static void stop_inspection(struct console *console) {
    if (screen_is_root(console))
        inspection_stop_all(console);
    else
        task_stop(task_to_stop(console));
}

static void restart_inspection(struct console *console) {
    inspection_restart(console, inspection_of(screen_current(console)), true);
}

static void search_as_typed(struct console *console) {
    if (*console->search && !grid_search(screen_grid(console), console->search, false))
        screen_notify(console, true, "not found");
}

static const char keep_or_clear[] = "Enter keeps it, Esc clears it";

static void search(struct console *console) {
    if (console->key == '/' || !*console->search) {
        *console->search = '\0';
        console->prompt = (struct prompt){"Search:", keep_or_clear, console->search,
                                          sizeof console->search, .on_change = search_as_typed};
    } else if (!grid_search(screen_grid(console), console->search, true)) {
        screen_notify(console, true, "not found: %s", console->search);
    }
}

static void start_filter(struct console *console) {
    console->prompt = (struct prompt){"Filter:", keep_or_clear, screen_grid(console)->filter,
                                      GRID_TEXT_SIZE, .on_change = screen_reload};
}

static void show_chooser(struct console *console) {
    screen_open(console, console->key == KEY_F(6) ? &sort_screen : &columns_screen);
}

static void change_sort(struct console *console) {
    struct grid *grid = screen_grid(console);
    if (console->key == 'I') {
        grid->order.descending = !grid->order.descending;
        grid->pinned = false;
    } else {
        grid_sort_by_neighbour(grid, console->key == '>' ? 1 : -1);
    }
    screen_reload(console);
}

static void save_csv(struct console *console) {
    struct saved_file saved;
    struct error error;
    if (grid_save_csv(screen_grid(console), console->fleet, &saved, &error))
        screen_notify(console, false, "saved %zu rows as %s", saved.rows, saved.name);
    else
        screen_notify(console, true, "%s", error_message(&error).text);
}

static void expand_all(struct console *console) {
    grid_expand_all(screen_grid(console), console->key == '+');
}

static void toggle_totals(struct console *console) {
    screen_grid(console)->shows_totals ^= true;
}

static void toggle_clean_exits(struct console *console) {
    console->hides_clean_exits ^= true;
    screen_reload(console);
}

static void toggle_freeze(struct console *console) {
    console->frozen ^= true;
}

static void redraw(struct console *console) {
    (void)console;
    clearok(curscr, TRUE);
}

static void quit(struct console *console) {
    console->quits = true;
}

static void show_help(struct console *console);

/* The order is that of the key bar, which leaves out what does not fit. A screen's own keys are
 * inserted after this many, and override the later ones. */
enum {
    KEYS_BEFORE_SCREEN_KEYS = 4
};

/* clang-format off */
static const struct binding global_keys[] = {
    {{KEY_F(1), 'h', '?'}, "F1 h ?", "Help", "Show this help", show_help, NULL, NULL},
    {{'\n', KEY_ENTER, ' '}, "Enter Space", "Open", "Open or expand the selected row. In a cycle's details, open its shared GC", open_row, can_open, NULL},
    {{CONTROL('['), KEY_BACKSPACE, 127}, "Esc Backspace", "Back", "Clear the filter, or go back", go_back, can_go_back, NULL},
    {{'x'}, "x", "Stop", "Stop this inspection; on the list of VMs, stop all of them", stop_inspection, can_stop, NULL},
    {{'r'}, "r", "Rerun", "Run this inspection again", restart_inspection, on_inspection, NULL},
    {{','}, ",", "Earlier", "In a recording: go to the previous snapshot", seek_snapshot, can_seek, NULL},
    {{'.'}, ".", "Later", "In a recording: go to the next snapshot", seek_snapshot, can_seek, NULL},
    {{'[', ']'}, "[ ]", NULL, "In a recording: go ten minutes back or forward", seek_ten_minutes, can_seek, NULL},
    {{'g'}, "g", "Go to", "In a recording: go to a time", seek_prompt, can_seek, NULL},
    {{'u'}, "u", "Per VM/sum", "Show the closures per VM, or summed", toggle_per_vm, on_closures, NULL},
    {{'H'}, "H", "Holds", "Show who keeps which version in the pools", show_holds, NULL, on_shared},
    {{'+', '-'}, "+ -", NULL, "Expand or collapse all rows", expand_all, on_tree, NULL},
    {{'l'}, "l", "Leak", "Show the selected JVM's leak suspects and the fields that own them, from a heap dump, after confirmation", show_suspects, can_find_suspects, offers_suspects},
    {{'f'}, "f", "Findings", "Show every VM's findings, with their evidence and advice, and what could not be checked", findings_open_screen, NULL, offers_findings},
    {{'i'}, "i", "Inspect", "Inspect the selected JVM with a profile or a heap dump, for example to find the cause of a leak", show_menu, can_inspect, offers_inspect},
    {{'S'}, "S", "Shared", "Show the pools and their shared GCs", switch_screen, NULL, offers_pools},
    {{'C'}, "C", "Closures", "Show how the VMs used shared closures", switch_screen, NULL, offers_pools},
    {{'M'}, "M", "Memory", "Show the parts of the selected VM's memory, over time and against their limits", show_memory, rows_have_vm, not_on_memory},
    {{'A'}, "A", "Attach", "Load the agent into the selected JVM, after confirmation", attach_open_screen, can_attach, attach_is_offered},
    {{'e'}, "e", "Exits", "Hide or show the VMs that exited cleanly", toggle_clean_exits, NULL, offers_hiding},
    {{'m'}, "m", "Summary", "Summarise the selected VM's pauses by type and cause", show_summary, rows_have_vm, NULL},
    {{'a'}, "a", "Alarms", "Show the alarms", switch_screen, NULL, not_inspecting},
    {{'p'}, "p", "Plan", "Show the heap that each VM needs, and when a leak fills it", switch_screen, NULL, not_inspecting},
    {{'d'}, "d", "Details", "Show who the selected VM is: its service, unit, pod, GC flags, command line and directory", show_details, rows_have_vm, screen_is_root},
    {{'/'}, "/", "Search", "Search the text and id columns, including collapsed rows", search, on_grid, NULL},
    {{KEY_F(3), 'n'}, "F3 n", NULL, "Go to the next match", search, on_grid, NULL},
    {{KEY_F(4), '\\'}, "F4 \\", "Filter", "Show only the rows that match", start_filter, on_grid, NULL},
    {{KEY_F(6)}, "F6", "Sort", "Choose the field to sort by; choose it again to reverse", show_chooser, on_table, NULL},
    {{'<', '>'}, "< >", NULL, "Sort by the previous or next column", change_sort, on_table, NULL},
    {{'I'}, "I", NULL, "Reverse the order", change_sort, on_table, NULL},
    {{'s'}, "s", "CSV", "Save the rows, with every field, as CSV in the current folder", save_csv, on_table, NULL},
    {{KEY_F(2), 'o'}, "F2 o", "Columns", "Choose the columns", show_chooser, on_table, NULL},
    {{'c'}, "c", "All cycles", "Show the cycles of all VMs", switch_screen, NULL, not_inspecting},
    {{'v'}, "v", NULL, "Show the list of VMs", switch_screen, NULL, NULL},
    {{'t'}, "t", "Totals", "Add a row of totals: sums, or maxima where a sum is meaningless", toggle_totals, on_table, NULL},
    {{'Z', 'z'}, "Z z", "Freeze", "Freeze or unfreeze the data", toggle_freeze, is_live, NULL},
    {{KEY_UP, KEY_DOWN, 'k', 'j'}, "Up Down k j", NULL, "Move by a line", move_vertically, NULL, NULL},
    {{KEY_PPAGE, KEY_NPAGE}, "PgUp PgDn", NULL, "Move by a page", move_vertically, NULL, NULL},
    {{KEY_HOME, KEY_END}, "Home End", NULL, "Go to the top and stay there, or go to the last row", move_vertically, NULL, NULL},
    {{KEY_LEFT, KEY_RIGHT}, "Left Right", NULL, "Scroll through the columns that do not fit", move_sideways, on_grid, NULL},
    {{CONTROL('L')}, "Ctrl-L", NULL, "Redraw the screen", redraw, NULL, NULL},
    {{'q', KEY_F(10)}, "q F10", "Quit", "Quit, from any screen", quit, NULL, NULL},
    {.names = NULL},
};
/* clang-format on */

static void show_help(struct console *console) {
    help_toggle(console, global_keys);
}

/* Returns the global and the screen's own bindings by index, and NULL after the last. */
static const struct binding *binding_at(const struct console *console, size_t index) {
    const struct binding *own = screen_current(console)->keys;
    for (; index >= KEYS_BEFORE_SCREEN_KEYS && own && own->names; own++, index--)
        if (index == KEYS_BEFORE_SCREEN_KEYS)
            return own;
    return global_keys[index].names ? &global_keys[index] : NULL;
}

static bool applies(const struct console *console, const struct binding *binding) {
    return !binding->applies || binding->applies(console);
}

void bindings_dispatch(struct console *console, int key) {
    const struct binding *binding;
    for (size_t at = 0; key && (binding = binding_at(console, at)); at++)
        for (size_t i = 0; i < COUNT_OF(binding->keys); i++)
            if (binding->keys[i] == key && applies(console, binding)) {
                console->key = key;
                binding->run(console);
                return;
            }
}

void bindings_list_for_bar(const struct console *console, struct vector *bindings) {
    const struct binding *binding;
    for (size_t at = 0; (binding = binding_at(console, at)); at++)
        if (binding->label && applies(console, binding) &&
            (!binding->is_on_bar || binding->is_on_bar(console)))
            vector_add(bindings, binding);
}

const char *bindings_label(const struct console *console, const struct binding *binding) {
    if (binding->run != open_row)
        return binding->label;
    const struct grid *grid = screen_grid(console);
    if (screen_is_root(console) && grid_selected_row(grid) &&
        grid->nodes[grid->selected].can_expand)
        return grid->nodes[grid->selected].is_expanded ? "Fold" : "Unfold";
    return screen_current(console)->open_label;
}
