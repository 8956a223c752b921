/* back_ends.h - the kinds of meter, by their names in Sensors=. Each NAME has a table sensor_NAME.
 *
 * The best comes first. Cray's sensors sit upstream of the chips, and agree with its node meter.
 * A counter comes before a power reading. */
#ifndef SJOULE_BACK_ENDS_H
#define SJOULE_BACK_ENDS_H

/* clang-format off */
#define EACH_BACK_END(X) \
    X(cray) X(ipmi) X(acpi) X(powercap) X(amd_energy) X(amd_hsmp) X(nvml) X(amdgpu) X(intel_gpu) \
    X(grace)
/* clang-format on */

#endif
