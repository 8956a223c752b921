/* A logger's stalls: short ones are bridged and labelled, and long ones stay gaps. */
#include "tests/unit/support.h"

#include "accounting/formats/recording.h"

#include <math.h>

static const struct {
    double pause_s;
    double after_w;
    bool has_counter;
    double estimated_j;
    int gaps;
} pauses[] = {
    {0.4, 100, false, 0, 0}, {1.5, 100, false, 150, 0}, {2, 300, false, 400, 0},
    {8, 110, false, 840, 0}, {8, 300, false, 0, 1},     {11, 100, false, 0, 1},
    {1.5, 100, true, 0, 0},
};

/* Two seconds at 100 W, a pause, and two seconds more, with ten rows a second. */
START_TEST(a_pause_is_bridged_only_if_it_is_short)
{
    struct recording *recording = recording_create(NULL);
    double pause_s = pauses[_i].pause_s;
    double after_w = pauses[_i].after_w;

    for (int row = 0; row < 42; row++) {
        double at_s = row <= 20 ? row / 10.0 : pause_s + (row - 1) / 10.0;

        recording_add(recording,
                      &(struct recorded){llround(at_s * 1e6), row <= 20 ? 100 : after_w,
                                         pauses[_i].has_counter ? 5000 + 100 * at_s : NAN, NAN, NAN,
                                         NAN, NAN});
    }

    struct recording_summary summary = recording_finish(recording);

    ck_assert_double_eq_tol(
        summary.energy_j, 200 + 2 * after_w + (pauses[_i].gaps ? 0 : pause_s * (100 + after_w) / 2),
        0.01);
    ck_assert_double_eq_tol(summary.estimated_j, pauses[_i].estimated_j, 0.01);
    ck_assert_double_eq_tol(summary.bridged_s, pauses[_i].estimated_j ? pause_s : 0, 1e-6);
    ck_assert_int_eq(summary.gaps, pauses[_i].gaps);
    recording_destroy(recording);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_pause_is_bridged_only_if_it_is_short, 0, COUNT_OF(pauses));
}
