#include "source/gclog/log_choice.h"

#include "common/hotspot/gclog_tokens.h"
#include "source/gclog/jdk8_parser.h"
#include "source/gclog/line.h"
#include "source/gclog/line_buffer.h"

#include <unistd.h>

enum {
    SNIFFED_FILES = 4
};

struct search {
    const struct identity *process;
    double since_time;
    struct line_buffer *buffer;
};

bool log_options_use_stdout(const char *options) {
    for (const char *at = options; at && *at; at += strcspn(at, " "), at += strspn(at, " ")) {
        const char *word = at;
        if (take(&word, "-verbose:gc") || take(&word, "-XX:+PrintGC"))
            return true;
        if (!take(&word, "-Xlog:"))
            continue;
        size_t length = strcspn(word, ": ");
        const char *output = word + length;
        if (memmem(word, length, "gc", 2) &&
            (!take(&output, ":") || *output == ':' || take(&output, "std")))
            return true;
    }
    return false;
}

enum evidence {
    NO_GC_LOG,
    HAS_GC_TAGS, /* which may all be details */
    HAS_GCS
};

static enum evidence evidence_of(const struct log_line *line) {
    const char *at = line->after_id, *tags = line->tags;
    if (line->format == FORMAT_JDK_8 || (line->is_startup && take(&at, "Using ")) ||
        (line->has_id && strstr(at, "->") &&
         (take(&at, "Pause ") || strstr(at, " Collection (") || take(&at, "Concurrent cleanup"))))
        return HAS_GCS;
    return line->has_id || (tags && take(&tags, "gc")) ? HAS_GC_TAGS : NO_GC_LOG;
}

/* A log of its own holds nothing but the JVM's lines, where a program's log may quote some. */
static enum evidence sniff(const struct search *search, const struct open_file *file) {
    struct line_buffer *buffer = search->buffer;
    enum evidence best = NO_GC_LOG;
    size_t lines = 0;
    buffer->begin = buffer->end = 0;
    for (int part = 0; part < 1 + (file->size > LINE_BLOCK_BYTES) && best != HAS_GCS; part++) {
        ssize_t length = open_file_read(
            file, part ? file->size - LINE_BLOCK_BYTES : 0, line_buffer_space(buffer),
            file->size < LINE_BLOCK_BYTES ? (size_t)file->size : LINE_BLOCK_BYTES);
        line_buffer_commit(buffer, length > 0 ? (size_t)length : 0);
        for (char *text; best != HAS_GCS && (text = line_buffer_next(buffer, true));) {
            struct log_line line;
            bool starts_file = jdk8_starts_file(text);
            log_line_parse(text, &line);
            /* A file that was truncated under the JVM begins with a hole. */
            if (!lines++ &&
                !(line.is_decorated || line.format != FORMAT_UNPROVED || starts_file || part))
                return NO_GC_LOG;
            best = evidence_of(&line) > best ? evidence_of(&line) : best;
        }
    }
    return best;
}

/* A file that has just been rotated has little or nothing, so the one before it must tell. */
static bool has_gcs(const struct search *search, const struct open_file *file) {
    const struct identity *process = search->process;
    enum evidence evidence = file->size ? sniff(search, file) : HAS_GC_TAGS;
    if (evidence != HAS_GC_TAGS)
        return evidence == HAS_GCS;
    struct open_files older;
    int folder = open_file_folder(process, file);
    open_files_rotated(process, folder, file, search->since_time, false, &older);
    for (size_t i = older.count;
         i-- > 0 && older.count - i <= SNIFFED_FILES && evidence == HAS_GC_TAGS;)
        evidence = sniff(search, &older.at[i]);
    open_files_close(&older);
    if (folder >= 0)
        close(folder);
    return evidence == HAS_GCS;
}

const struct open_file *log_choice_pick(const struct identity *process, double since_time,
                                        bool takes_output, const struct open_files *files) {
    static struct line_buffer buffer;
    const struct search *search = &(struct search){process, since_time, &buffer};
    const struct open_file *best = NULL, *output = NULL;
    for (const struct open_file *file = files->at; file < files->at + files->count; file++) {
        if (file->changed_time < search->since_time)
            continue;
        if (file->number <= STDERR_FILENO)
            output = output ? output : file;
        else if ((!best || file->size > best->size) && has_gcs(search, file))
            best = file;
    }
    return best || !takes_output ? best : output;
}
