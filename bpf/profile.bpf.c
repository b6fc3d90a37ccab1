/*
 * The kernel half of the profiler.
 *
 *   tick -> filter -> walk the stacks -> all ids seen? -- yes -> count in a table
 *                           |                  '--------- no --> send the sample
 *                           '-- cannot finish -----------------> send the stack and the sample
 *
 * The programs start in triggers/. The filter is in tasks/, the walks in native/ and runtime/, and
 * the choice between counting and sending in counts.h; sample.h joins them.
 *
 * Userspace reads the buffers all the time, and now and then changes sides and empties the idle
 * count table. An id counts as seen only once a record with it is in a buffer, so userspace knows
 * every id in a table by the time it has read the buffers. It answers a sample in a file that it
 * has not met by opening the file and publishing its unwind table.
 *
 * This code runs under the run queue's lock, in interrupts and in NMIs, and the verifier does not
 * know what is safe there. Read "BPF" in CONTRIBUTING.md before you change it.
 */
#include "tasks/lifecycle.h"
#include "triggers/probes.h"
#include "triggers/ticks.h"
#include "triggers/wakers.h"

/* The kernel keeps the helpers that read memory for programs under a compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
