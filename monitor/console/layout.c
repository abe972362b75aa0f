#include "console/layout.h"

enum {
    /* Longer text gives way to optional columns, and takes what they leave. */
    COMFORTABLE_WIDTH = 32,
    LEAST_PANE = 6,
    TALLEST_PANE = 24,
    LEAST_TABLE = 6
};

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* One cell at a time, so that all squeezed columns gain alike. */
static void widen(struct column_box *boxes, size_t count, int *spare, int limit) {
    for (bool grew = true; grew;) {
        grew = false;
        for (struct column_box *box = boxes; box<boxes + count && * spare> 0; box++)
            if (box->width && box->width < smaller(box->natural, limit)) {
                box->width++;
                --*spare;
                grew = true;
            }
    }
}

static void add_optional(struct column_box *boxes, size_t count, int *spare) {
    for (int rank = 1; rank <= (int)count; rank++)
        for (struct column_box *box = boxes; box < boxes + count; box++) {
            int width = smaller(box->natural, COMFORTABLE_WIDTH);
            if (box->rank != rank)
                continue;
            if (width + 1 > *spare)
                return;
            box->width = width;
            *spare -= width + 1;
        }
}

bool layout_columns(struct column_box *boxes, size_t count, int width, size_t scroll) {
    int spare = width + 1;
    for (size_t i = 0; i < count; i++) {
        bool shown = boxes[i].rank == 0 && (i == 0 || i > scroll);
        boxes[i].width = shown ? smaller(boxes[i].least, boxes[i].natural) : 0;
        spare -= shown ? boxes[i].width + 1 : 0;
    }
    bool overflows = spare < 0;
    widen(boxes, count, &spare, COMFORTABLE_WIDTH);
    if (scroll == 0)
        add_optional(boxes, count, &spare);
    widen(boxes, count, &spare, width);
    for (int x = 0, i = 0; i < (int)count; i++) {
        boxes[i].x = x;
        if (!boxes[i].width)
            continue;
        x += boxes[i].width + 1;
        /* Half a number would be a wrong number. */
        if (x - 1 > width)
            boxes[i].width = i == 0 || boxes[i].least < boxes[i].natural
                                 ? (width > boxes[i].x ? width - boxes[i].x : 0)
                                 : 0;
    }
    return overflows;
}

int layout_pane_height(int height, size_t rows) {
    if (height < LEAST_PANE + LEAST_TABLE)
        return 0;
    /* The table's heading and totals, and a blank line. */
    int wanted_by_table = rows < (size_t)height ? (int)rows + 3 : height;
    int pane = height - (wanted_by_table > LEAST_TABLE ? wanted_by_table : LEAST_TABLE);
    int least = height * 2 / 5 > LEAST_PANE ? height * 2 / 5 : LEAST_PANE;
    return smaller(pane > least ? pane : least, TALLEST_PANE);
}
