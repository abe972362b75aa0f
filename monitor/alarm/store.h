/* Where alarms are kept between judgements: a tree of subjects, each with a chain of its alarms. */
#ifndef ALARM_STORE_H
#define ALARM_STORE_H

#include "alarm/alarms.h"

/* Both give NULL if there is none. `alarm` is where to start in a chain, and may be NULL. */
struct alarm *store_first_about(const struct alarms *alarms, const char *subject_id);
struct alarm *store_sibling_named(struct alarm *alarm, const char *rule_name);

/* Makes it if need be. */
struct alarm *store_find(struct alarms *alarms, const char *rule_name, const char *subject_id);
/* The caller takes it out of `all`. */
void store_discard(struct alarms *alarms, struct alarm *alarm);

/* Both forget the values of another field. The second returns `alarm`. */
void store_set_field(struct alarm *alarm, const char *table_name, const char *field_key);
struct alarm *store_assign(struct alarm *alarm, const struct rule *rule);

void store_forget_values(struct alarm *alarm);
void store_set_text(char **kept, const char *text);

#endif
