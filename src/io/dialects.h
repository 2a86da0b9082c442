/* TORO's and iSAM's records, which the g2o reader and writer take in translation.
 *
 * Both measure an edge's error in the frame of its first pose, and g2o in that of the measurement.
 * So the information is turned, which keeps the cost: exactly in the plane, and to first order in
 * the error of a rotation in space. */
#ifndef HLM_IO_DIALECTS_H
#define HLM_IO_DIALECTS_H

#include "io/g2o.h"

/* How many numbers the line of an older record has for its values. */
static inline int32_t hlm_older_value_count(const hlm_g2o_record *record) {
    return record->value_count == 7 ? 6 : record->value_count;
}

/* Both turn a record's values and information, in place, between the line's and g2o's. They fail
 * for an iSAM edge that is pitched by a right angle, where roll and yaw cannot be told apart. */
bool hlm_from_dialect(const hlm_g2o_record *record, hlm_dialect dialect, double *numbers);
bool hlm_to_dialect(const hlm_g2o_record *record, hlm_dialect dialect, double *numbers);

/* Whether an edge's numbers after its values can be its information in this dialect. */
bool hlm_suits_dialect(const hlm_g2o_record *edge, hlm_dialect dialect, const double *numbers);

/* Goes through the whole text for what no one line can tell: the dialect, unless the notes have
 * it, and whether landmarks need other ids. The scanner then goes on from where it was. */
hlm_status hlm_survey_dialect(hlm_problem *problem, hlm_scanner *scanner, hlm_transcript *text,
                              hlm_g2o_notes *notes);

#endif
