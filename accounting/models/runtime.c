#include "accounting/models/runtime.h"

#include "accounting/node/model_file.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

const char *const runtime_method_names[RUNTIME_METHODS] = {"constant", "overhead", "forest"};

double feature_value(const struct feature *feature, const double *figures)
{
    if (feature->of_column < 0 || feature->per_column < 0 || !(figures[feature->per_column] > 0))
        return NAN;
    return figures[feature->of_column] / figures[feature->per_column];
}

static int column_of(const struct runtime_table *table, const char *name)
{
    int column = table->width - 1;

    while (column >= 0 && strcmp(table->names[column], name) != 0)
        column--;
    for (int i = FIRST_COUNTER; column < 0 && i < table->width; i++)
        column = strcmp(table->other_names[i], name) == 0 ? i : -1;
    return column;
}

const char *runtime_bind(struct runtime_model *model, const struct runtime_table *table)
{
    const char *lacking = NULL;

    for (EACH_OF(feature, model->features, model->feature_count)) {
        feature->of_column = column_of(table, feature->of);
        feature->per_column = column_of(table, feature->per);
        if (feature->of_column < 0)
            lacking = feature->of;
    }
    return lacking;
}

int runtime_features(const struct runtime_model *model, const double *figures, double *features)
{
    int unknown = 0;

    for (int i = 0; i < model->feature_count; i++) {
        double value = feature_value(&model->features[i], figures);

        unknown += isnan(value) != 0;
        features[i] = isnan(value) ? model->features[i].typical : value;
    }
    return unknown;
}

double runtime_predict(const struct runtime_model *model, double ideal_s, const double *features)
{
    double efficiency = model->method == METHOD_FOREST
                            ? exp(forest_predict(&model->forest, features))
                            : model->efficiency;

    return ideal_s / efficiency + model->overhead_s;
}

json_t *runtime_model_save(const struct runtime_model *model)
{
    json_t *body = json_pack("{ss sf sf sf sf}", "method", runtime_method_names[model->method],
                             "efficiency", model->efficiency, "overhead_s", model->overhead_s,
                             "low", model->low, "high", model->high);

    if (model->method != METHOD_FOREST)
        return body;

    json_t *features = json_array();

    for (EACH_OF(f, model->features, model->feature_count))
        jappend_pack(features, "{ss ss sf}", "of", f->of, "per", f->per, "typical", f->typical);
    json_object_set_new(body, "features", features);
    json_object_set_new(body, "forest", forest_save(&model->forest));
    return body;
}

static bool restore_forest(struct runtime_model *model, const json_t *body)
{
    for (EACH_ITEM(item, json_object_get(body, "features"))) {
        if (INDEX_OF(item) == MOST_FEATURES || !jget_text(item, "of") || !jget_text(item, "per"))
            return false;

        struct feature *feature = &model->features[model->feature_count++];

        format_into(feature->of, sizeof feature->of, "%s", jget_text(item, "of"));
        format_into(feature->per, sizeof feature->per, "%s", jget_text(item, "per"));
        feature->typical = jget_number(item, "typical");
    }
    return forest_restore(&model->forest, json_object_get(body, "forest"), model->feature_count);
}

int runtime_model_restore(struct runtime_model *model, const json_t *body, struct errmsg *err)
{
    *model = (struct runtime_model){
        .efficiency = jget_number(body, "efficiency"),
        .overhead_s = jget_number(body, "overhead_s"),
        .low = jget_number(body, "low"),
        .high = jget_number(body, "high"),
    };
    if (model_check(body, "runtime", err) < 0)
        return -1;
    while (model->method < RUNTIME_METHODS &&
           !jtext_is(body, "method", runtime_method_names[model->method]))
        model->method++;
    if (model->method == RUNTIME_METHODS || !(model->efficiency > 0) || model->overhead_s < 0 ||
        !(model->low > 0 && model->low <= model->high) ||
        (model->method == METHOD_FOREST && !restore_forest(model, body)))
        return errmsg_set(err, "the model is damaged: a figure is absent or out of range");
    return 0;
}
