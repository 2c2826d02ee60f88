/* What `status` and the summary say about CUPTI. */
#ifndef GT_CUPTI_NOTES_H
#define GT_CUPTI_NOTES_H

#define GT_CUPTI_TAKEN "another profiler uses CUPTI"

/* From now on, every note tells the lasting cost. */
void gt_note_cupti_attached(void);

/* Shown only at GT_LEVEL_FULL. `why` must last, and is NULL if CUPTI is in use again. */
void gt_note_cupti_unused(const char *why);

/* For after a change of level. */
void gt_refresh_cupti_note(void);

/* The reason for one of CUPTI's results. Valid until the next call, so it needs the session's lock.
 */
const char *gt_cupti_refusal(int result);

#endif
