# Prints `jobs` made-up jobs as `sacct -aDP` would, each with a batch, an extern and a numbered step.
# They follow each other on 100 nodes over `days` days from `first_s`, and belong to 500 users in
# 50 accounts, or to `accounts` accounts that each have a job on each day.
BEGIN {
    print "JobID|JobIDRaw|User|UID|Account|Partition|QOS|State|ExitCode|Submit|Start|End|NNodes|NCPUS|" \
          "NodeList|ConsumedEnergyRaw|JobName"
    split("batch extern 0", steps)
    for (i = 1; i <= jobs; i++) {
        start = first_s + int((i - 1) * days * 86400 / jobs)
        s = 60 + i * 7919 % 1801
        user = accounts ? i % accounts : i % 500
        printf "%d|%d|u%d|%d|a%d|main|normal|COMPLETED|0:0|%d|%d|%d|1|64|n%d|%d|job%d\n", i, i, user,
            70000 + user, accounts ? user : user % 50, start, start, start + s, i % 100, 400 * s, i % 97
        for (k = 1; k <= 3; k++)
            printf "%d.%s|%d.%s||||||COMPLETED|0:0|%d|%d|%d|1|64|n%d|%d|%s\n", i, steps[k], i, steps[k],
                start, start + (k == 3), start + s - (k == 3), i % 100,
                400 * (k == 3 ? s - 2 : s), k == 3 ? "app" : steps[k]
    }
}
