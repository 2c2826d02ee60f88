/* What `status` and the summary say about CUPTI. For whoever holds the session's lock. */
#ifndef GT_CUPTI_NOTES_H
#define GT_CUPTI_NOTES_H

#define GT_CUPTI_TAKEN "another profiler uses CUPTI"

/* From now on, every note tells the lasting cost. */
void gt_note_cupti_attached(void);

/* `why` must last. NULL if it is in use again. */
void gt_note_cupti_unused(const char *why);

/* The reason for one of CUPTI's results. Valid until the next call. */
const char *gt_cupti_refusal(int result);

#endif
