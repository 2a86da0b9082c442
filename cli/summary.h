/* The JSON keys that every kind of solve has. */
#ifndef HLM_CLI_SUMMARY_H
#define HLM_CLI_SUMMARY_H

#include "command.h"
#include "json.h"

void json_summary(json_writer *json, const invocation *call, const hlm_summary *summary);

#endif
