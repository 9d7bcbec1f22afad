/* Each request's response and turnaround time, and their percentiles. */
#ifndef TW_SERVE_TENANTS_REPORT_H
#define TW_SERVE_TENANTS_REPORT_H

#include "report/report.h"
#include "serve/tenants/tenancy.h"

/* The report's result has its clock and cycles. */
void tw_report_tenants(tw_report *report, const tw_tenancy *tenancy);

#endif
