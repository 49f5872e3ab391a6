/* What a test can ask of the simulator beyond the vendors' interfaces. docs/simulator.md describes it all. */
#ifndef TESTS_GPUSIM_GPUSIM_H
#define TESTS_GPUSIM_GPUSIM_H

#include <stdbool.h>
#include <stdint.h>

/* After `successes` more calls named `call` (NULL: of any name), one fails with `error`. A negative count
 * cancels that. */
void gpusim_fail(const char *call, int64_t successes, int error);

/* Whether the failure that was asked for has happened. */
bool gpusim_has_failed(void);

/* Every later call gives `error`, as after a fault on real hardware. Zero brings the devices back. */
void gpusim_lose_devices(int error);

/* How often a call has been made. */
int64_t gpusim_calls(const char *call);

/* Allocations, streams, events, graphs and programs that were made and not yet destroyed. */
int64_t gpusim_live_objects(void);

/* Where an element of a matrix instruction's operand ('A', 'B' or 'D') belongs. False if there is none such.
 */
bool gpusim_layout(const char *instruction, char operand, int lane, int element, int *row, int *column);

#endif
