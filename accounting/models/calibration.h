/* calibration.h - what a node shares with others of its type. A metered one sends samples of its
 * power against its load, and has its meters checked by them; any may take a model fitted to those.
 */
#ifndef SJOULE_CALIBRATION_H
#define SJOULE_CALIBRATION_H

#include "accounting/node/node.h"

enum { NODE_TYPE_SIZE = 128 };

/* All zeros is a node that has just started. */
struct calibration {
    int64_t due_at; /* when calibration_sample() has something to do */
    int64_t began_at;
    bool window_open;
    struct load_mark load;
    struct power_mark power;
    int64_t jobs_cpu_us;
    json_t *samples; /* that are not yet on record, or NULL */
    unsigned sample_count;

    int contrary; /* windows in a row that went against `doubting` */
    bool doubting;
    bool logged_doubt; /* the ledger doubts a meter, for this or for another reason */
    struct errmsg doubt;
    json_t *told; /* the description that the server has */
};

const char *calibration_node_type(const struct node *node, char out[NODE_TYPE_SIZE]);

/* `jobs_cpu_us` only grows, and stands in where the system's load cannot be read. */
void calibration_sample(struct calibration *calibration, struct node *node, int64_t now,
                        int64_t jobs_cpu_us, const char *workload);
/* Logs when the ledger begins or ceases to doubt a meter, and returns whether it has. */
bool calibration_follow_doubt(struct calibration *calibration, const struct node *node);
/* Adds the lists power_samples and node_types, if they have news. */
void calibration_take_news(struct calibration *calibration, const struct node *node, json_t *lists);
/* Has the next news describe the node again. */
void calibration_forget_told(struct calibration *calibration);

/* Picks this node's model from the server's rows, if one is there. */
void calibration_take_models(struct node *node, const json_t *rows);

#endif
