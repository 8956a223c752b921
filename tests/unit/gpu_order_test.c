/* Which device each of Slurm's GPU indices stands for. All hardware is simulated. */
#include "tests/unit/events.h"
#include "tests/unit/machine.h"

#include "accounting/node/jobs.h"

static void add_gpus(const unsigned *minors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_nvidia(i == 3 ? "NVIDIA T400" : "NVIDIA A100-SXM4-40GB", minors[i]);
}

static void open_with(const char *slurm_conf, const char *gres_conf)
{
    put("etc", "slurm.conf", "%s", slurm_conf);
    put("etc", "gres.conf", "%s", gres_conf);
    open_machine();
}

/* gpu0 to gpu3, in PCI order, are /dev/nvidia2, 3, 0 and 1. */
static const struct {
    const char *slurm_conf, *gres_conf, *setting, *meters, *fault;
} cases[] = {
    {"", "", "auto", "gpu0 gpu1 gpu2 gpu3"},
    {"", "Name=gpu File=/dev/nvidia[0-3]", "auto", "gpu2 gpu3 gpu0 gpu1"},
    {"", "Name=gpu File=/dev/nvidia3\nName=gpu File=/dev/nvidia[0,2]", "auto", "gpu1 gpu2 gpu0"},
    {"", "name=GPU files=/dev/nvidia1,/dev/nvidia[2-3] # File=/dev/nvidia0\r", "auto",
     "gpu3 gpu0 gpu1"},
    {"",
     "NodeName=n[2-9] Name=gpu File=/dev/nvidia0\nNodeName=m,n[0-1] Name=gpu \\\n File = "
     "\"/dev/nvidia1\"\n"
     "Name=shard Count=8 File=/dev/nvidia2",
     "auto", "gpu3"},
    {"", "Include more.conf", "auto", "gpu1 gpu0"},
    {"", "Include gres.conf", "auto", "gpu0 gpu1 gpu2 gpu3"},

    /* slurm.conf's count cuts the list, and its types order it. */
    {"NodeName=n1 Gres=gpu:2", "Name=gpu File=/dev/nvidia[0-3]", "auto", "gpu2 gpu3"},
    {"NodeName=DEFAULT Gres=gpu:t400:1,mps:400,gpu:a100:no_consume:2\nNodeName=n[1-4] CPUs=8",
     "Name=gpu Type=a100 File=/dev/nvidia[2-3]\nName=gpu Type=t400 File=/dev/nvidia1", "auto",
     "gpu3 gpu0 gpu1"},

    {"NodeName=n1 Gres=gpu:4", "AutoDetect=nvml", "auto", "gpu0 gpu1 gpu2 gpu3"},
    {"", "AutoDetect=nvml\nName=gpu File=/dev/nvidia[0-2]", "auto", "gpu0 gpu2 gpu3"},
    {"NodeName=n1 Gres=gpu:2", "AutoDetect=nvml", "auto", "gpu2 gpu3"},
    {"NodeName=n1 Gres=gpu:a100:3", "AutoDetect=nvml", "auto", "gpu0 gpu1 gpu2"},
    {"NodeName=n1 Gres=gpu:4", "AutoDetect=nvidia", "auto", "gpu2 gpu3 gpu0 gpu1"},
    {"", "NodeName=n1 AutoDetect=off Name=gpu File=/dev/nvidia[0-3]\nAutoDetect=nvml", "auto",
     "gpu2 gpu3 gpu0 gpu1"},
    {"NodeName=n1 Gres=gpu:5", "AutoDetect=nvml", "auto", "gpu0 gpu1 gpu2 gpu3",
     "counts more GPUs"},

    /* Files that are no GPU's. */
    {"", "NodeName=n1 Name=gpu File=/box/gpu[0-3]", "auto", "gpu0 gpu1 gpu2 gpu3"},
    {"", "Name=gpu File=/box/gpu[0-2]", "auto", "", "Slurm has 3 GPUs here and the hardware 4"},
    {"", "Name=gpu File=/dev/nvidia[3-4]", "auto", "gpu1 -", "names nvidia4"},
    {"",
     "Name=gpu File=/dev/nvidia[3-\nName=gpu File=[x]\nName=\n=\nName=gpu File=/dev/nvidia[9-1]",
     "auto", "", "does not say which"},

    {"", "Name=gpu File=/box/gpu[0-3]", "minor", "gpu2 gpu3 gpu0 gpu1"},
    {"", "Name=gpu File=/dev/nvidia[0-2]", "pci", "gpu0 gpu2 gpu3"},
    {"", "Name=gpu File=/dev/nvidia[0-3]", "GPU-3, 0000:c0:00.0, C2:00.0", "gpu3 gpu0 gpu2"},
    {"", "", "GPU-1,GPU-9", "gpu1 -", "GpuOrder names GPU-9"},
};

START_TEST(gpus_are_numbered_as_slurmd_numbers_them)
{
    add_gpus((unsigned[]){2, 3, 0, 1}, 4);
    put("etc", "more.conf", "Name=gpu File=/dev/nvidia[3,2]");
    configure("GpuOrder", cases[_i].setting);
    open_with(cases[_i].slurm_conf, cases[_i].gres_conf);
    ck_assert_str_eq(gpu_meters(), cases[_i].meters);
    ck_assert_int_eq(logged("error"), cases[_i].fault != NULL);
    if (cases[_i].fault)
        assert_contains(node->order.fault.text, cases[_i].fault);
}

START_TEST(a_minor_number_is_not_taken_for_an_nvml_index)
{
    add_gpus((unsigned[]){4, 5, 6, 7, 2, 3, 0, 1}, 8);
    open_with("NodeName=n1 Gres=gpu:8", "Name=gpu File=/dev/nvidia[0-7]");
    ck_assert_str_eq(node->ledger->gpus[0].name, "GPU-6");
    ck_assert_str_eq(node->ledger->gpus[4].name, "GPU-0");
}

/* The plugin sends SLURM_JOB_GPUS. CUDA_VISIBLE_DEVICES, which inside a job counts from 0 or holds
 * UUIDs, would give each of these jobs the first GPU. */
START_TEST(a_job_s_gpu_is_the_one_at_its_gres_index)
{
    static struct hook_event event;
    static struct jobs jobs;

    add_nvidia("Tesla P100", 0);
    add_nvidia("NVIDIA RTX A5000", 1);
    add_nvidia("NVIDIA RTX A5000", 2);
    open_with("NodeName=n1 Gres=gpu:3", "AutoDetect=nvml");
    node->ledger->shape = (struct node_shape){.cores = 4, .threads = 1, .gpus = 3};
    jobs_init(&jobs, node->ledger);
    hook_event_init(&event, "job_start", 7, mono_us());
    hook_event_put(&event, "boot", boot_id(), 64);
    hook_event_put_int(&event, "gpus", _i);
    apply_event(&jobs, &event);
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 3; i++)
            nvml()->gpus[i].millijoules += i == _i ? 1000 : 100000;
        read_all();
    }
    ledger_note_sample(node->ledger, mono_us());
    while (ledger_advance(node->ledger, &(struct closing){.until = NEVER, .force = true}) !=
           ADVANCE_DONE)
        node->ledger->tally = (struct node_tally){0};

    const struct ledger_job *job = TAILQ_FIRST(&node->ledger->jobs);

    ck_assert_str_eq(node->ledger->gpus[_i].name, _i == 1 ? "GPU-1" : "GPU-2");
    /* The first of its four joules may be dated before the job's start. */
    ck_assert_double_eq_tol((double)job->total.uj[COMPONENT_GPU] / 1e6, 3.5, 0.501);
}

START_TEST(render_node_128_is_the_first_amd_gpu)
{
    static const char *const gres_confs[] = {"Name=gpu File=/dev/dri/renderD[128-129]",
                                             "Name=gpu File=/dev/dri/card[0-1]", "AutoDetect=rsmi"};

    put_amd_card(0, "0000:83:00.0", 0x740f);
    put_amd_card(1, "0000:03:00.0", 0x740f);
    put_amd_table(0, 40, 100, 0);
    put_amd_table(1, 40, 100, 0);
    add_nvidia("NVIDIA T400", 0);
    open_with("NodeName=n1 Gres=gpu:2", gres_confs[_i]);
    ck_assert_int_eq(node->ledger->gpu_count, 2);
    ck_assert_str_eq(node->ledger->gpus[0].name, _i < 2 ? "0000:83:00.0" : "0000:03:00.0");
}

static void add_mig_gpus(void)
{
    add_gpus((unsigned[]){1, 0, 2}, 3);
    add_instance(0, 2, 3);
    add_instance(0, 1, 4);
    add_instance(1, 1, 4);
    add_instance(1, 2, 3);
}

static const char *names_of(const struct gpu_order *order)
{
    static char names[256];

    names[0] = '\0';
    for (int i = 0; i < order->count; i++)
        format_into(names + strlen(names), sizeof names - strlen(names), "%s ",
                    order->gpus[i]->name);
    return names;
}

START_TEST(autodetect_orders_mig_instances_by_slurm_s_release)
{
    struct gpu_order order;

    add_mig_gpus();
    open_with("NodeName=n1 Gres=gpu:a100:1,gpu:4g.40gb:2,gpu:3g.30gb:2", "AutoDetect=nvml");
    node->gres.links_instances = _i;
    gpu_order_decide(&node->sensors, &node->gres, "auto", &order);
    ck_assert_str_eq(names_of(&order), _i ? "MIG-1-1 MIG-0-2 MIG-1-2 MIG-0-1 GPU-2 "
                                          : "GPU-2 MIG-1-1 MIG-1-2 MIG-0-1 MIG-0-2 ");
}

START_TEST(mig_instances_are_known_by_their_capability_files)
{
    add_mig_gpus();
    open_with("", "Name=gpu MultipleFiles=/dev/nvidia1,/dev/nvidia-caps/nvidia-cap[156-157]\n"
                  "Name=gpu MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap12,"
                  "/dev/nvidia-caps/nvidia-cap13\n"
                  "Name=gpu File=/dev/nvidia2");
    ck_assert_str_eq(names_of(&node->order), "MIG-0-2 MIG-1-1 GPU-2 ");
}

START_TEST(gres_conf_follows_a_name_that_is_learnt_late)
{
    add_gpus((unsigned[]){1, 0}, 2);
    open_with("", "NodeName=other Name=gpu File=/dev/nvidia[0-1]");
    ck_assert_str_eq(gpu_meters(), "gpu0 gpu1");
    node_rename(node, "other");
    READ_UNTIL(strcmp(gpu_meters(), "gpu1 gpu0") == 0);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, gpus_are_numbered_as_slurmd_numbers_them, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_minor_number_is_not_taken_for_an_nvml_index);
    tcase_add_loop_test(tests, a_job_s_gpu_is_the_one_at_its_gres_index, 1, 3);
    tcase_add_loop_test(tests, render_node_128_is_the_first_amd_gpu, 0, 3);
    tcase_add_loop_test(tests, autodetect_orders_mig_instances_by_slurm_s_release, 0, 2);
    tcase_add_test(tests, mig_instances_are_known_by_their_capability_files);
    tcase_add_test(tests, gres_conf_follows_a_name_that_is_learnt_late);
}
