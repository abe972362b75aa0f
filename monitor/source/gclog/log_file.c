#include "source/gclog/log_file.h"

#include "common/hotspot/gclog_tokens.h"
#include "source/gclog/jdk8_parser.h"
#include "source/gclog/line_buffer.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/textfile.h"

#include <stdlib.h>

enum {
    /* A header, and the start of the first GC. Two runs differ within these. */
    HEAD_LINES = 64
};

bool log_file_each_line(const char *path, uint64_t max_bytes,
                        bool (*visit)(void *context, char *text, long number),
                        log_progress *progress, void *context, struct error *error) {
    gzFile stream = textfile_open_stream(path, LINE_BLOCK_BYTES, true, error);
    if (!stream)
        return false;
    struct line_buffer *buffer = xreallocarray(NULL, 1, sizeof *buffer);
    buffer->begin = buffer->end = 0;
    long number = 0;
    int length = 1;
    for (bool goes_on = true; goes_on && length > 0 && (uint64_t)gztell(stream) < max_bytes;) {
        length = textfile_read(stream, line_buffer_space(buffer), LINE_BLOCK_BYTES, error);
        line_buffer_commit(buffer, length > 0 ? (size_t)length : 0);
        for (char *text; goes_on && (text = line_buffer_next(buffer, length <= 0));)
            goes_on = (number++, !*text) || visit(context, text, number);
        goes_on = goes_on && (!progress || progress(context, (double)gzoffset(stream)));
    }
    free(buffer);
    gzclose(stream);
    return length >= 0;
}

/* NULs are gone from these bytes, and with them the one in each magic number. */
static void recognise_other(const char *text, long number, struct log_head *head) {
    static const char unpack[] = "unpack it, and name the log or its folder";
    static const struct {
        const char *start, *what, *fix;
    } formats[] = {
        {"FLR", "a JFR recording", "`jfr print --events GarbageCollection` lists its GCs"},
        {"JAVA PROFILE 1.", "a heap dump", "open it with `vmctop heap classes`"},
        {"BZh9", "compressed with bzip2", unpack},
        {"7zXZ", "compressed with xz", unpack},
        {"(\xb5/\xfd", "compressed with zstd", unpack}};
    for (size_t i = 0; number == 1 && i < COUNT_OF(formats); i++)
        if (take(&(const char *){text + (*text == '\xfd')}, formats[i].start)) {
            head->other = formats[i].what;
            head->other_fix = formats[i].fix;
        }
    if (number == 1 && strstr(text, "ustar")) {
        head->other = "a tar archive";
        head->other_fix = unpack;
    } else if (strstr(text, "<verbosegc") || strstr(text, "<gc-start id=") ||
               strstr(text, "<af type=")) {
        head->other = "a GC log of OpenJ9 or IBM J9";
        head->other_fix = "vmctop reads only HotSpot's";
    }
}

struct search {
    struct log_head *head;
    size_t lines;
    bool follows_rotation;
};

static bool is_same_stamp(const struct stamp *a, const struct stamp *b) {
    return memcmp(a->ns, b->ns, sizeof a->ns) == 0;
}

static bool search_line(void *context, char *text, long number) {
    struct search *search = context;
    struct log_head *head = search->head;
    struct log_line line;
    if (head->format == FORMAT_UNPROVED) {
        recognise_other(text, number, head);
        search->follows_rotation |=
            jdk8_starts_file(text + textfile_bom_length(text, strlen(text)));
    }
    log_line_parse(text, &line);
    if (line.format == FORMAT_UNPROVED)
        return !head->other;
    if (head->format == FORMAT_UNPROVED)
        head->format = line.format;
    head->is_startup |= line.is_startup && !search->follows_rotation && !head->has_id &&
                        (line.format == FORMAT_UNIFIED || !search->lines);
    /* The first line may have lost some of its stamps. */
    if (!head->stamp.kinds || (search->lines == 1 && line.stamp.kinds > head->stamp.kinds))
        head->stamp = line.stamp;
    if (line.has_id && !head->has_id) {
        head->has_id = true;
        head->id = line.id;
    }
    head->is_instant &= (!line.has_id || line.id == head->id) &&
                        (!line.stamp.kinds || is_same_stamp(&line.stamp, &head->stamp));
    if (search->lines < HEAD_LINES)
        head->hash = text_hash(text_hash(head->hash, line.stamp.ns, sizeof line.stamp.ns),
                               line.message, strlen(line.message));
    return ++search->lines < HEAD_LINES || (head->is_instant && head->has_id);
}

bool log_file_read_head(const char *path, uint64_t max_bytes, struct log_head *head,
                        struct error *error) {
    *head = (struct log_head){.is_instant = true, .hash = TEXT_HASH_START};
    return log_file_each_line(path, max_bytes, search_line, NULL, &(struct search){.head = head},
                              error) ||
           head->format != FORMAT_UNPROVED;
}
