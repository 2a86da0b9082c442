/* A finding in words, such as "pose 7 is undetermined in x and in theta". */
#include <stdio.h>

#include "covariance/finding.h"

#define APPEND(...) (void)snprintf(text + strlen(text), room - strlen(text), __VA_ARGS__)

/* Three significant digits of a positive number, the same in every locale. */
static hlm_name briefly(double number) {
    const double exponent = floor(log10(number)) - 2, power = pow(10, fabs(exponent));
    hlm_name name = {""};
    hlm_print_real(name.text,
                   exponent < 0 ? round(number * power) / power : round(number / power) * power,
                   '.');
    return name;
}

static void word_direction(const hlm_variable *variable, hlm_role role, int32_t size,
                           const double *step, char *text, size_t room) {
    const double least = 5e-4;
    int32_t terms = 0;
    for (int32_t i = 0; i < size; i++) terms += fabs(step[i]) >= least;
    APPEND(terms == 1 ? " in" : " along");
    for (int32_t i = 0, written = 0; i < size; i++) {
        if (fabs(step[i]) < least) continue;
        const char *sign = written++ == 0 ? (step[i] < 0 ? "-" : "") : step[i] < 0 ? "- " : "+ ";
        if (terms > 1) APPEND(" %s%s", sign, briefly(fabs(step[i])).text);
        APPEND(" %s", hlm_component_name(variable, role, i).text);
    }
}

void hlm_word_finding(const hlm_posterior *p, const hlm_finding *finding, char *text, size_t room) {
    const hlm_variable *variable = &p->engine->problem->variables[finding->variable];
    const hlm_role role = p->roles[finding->variable];
    const int32_t count = finding->undetermined + finding->weak;
    text[0] = '\0';
    if (count == 0) return;
    APPEND("%s is %s", hlm_variable_name(variable, role, p->engine->context.is_bundle).text,
           finding->weak ? "weakly observed" : "undetermined");
    if (finding->undetermined == finding->size) {
        APPEND(role == HLM_ROLE_NONE ? ": it has no factor" : " in every direction");
        return;
    }
    for (int64_t d = 0; d < count; d++) {
        if (d > 0) APPEND(d == count - 1 ? " and" : ",");
        word_direction(variable, role, finding->size, finding->directions + d * finding->size, text,
                       room);
    }
    if (finding->weak) APPEND(" (dilution %s)", briefly(finding->dilution).text);
}
