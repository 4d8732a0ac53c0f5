#pragma once
// An experiment in the shapes of NNI's REST API. Its Python client raises on a key that it does not know, so add none.
#include <string>
#include <string_view>

#include "views/experiment_views.h"

namespace trimtab::server::nni {

// What `experiment/import-data` gives as the origin of its trials. NNI lists no jobs for those.
inline constexpr const char* kImportOrigin = "NNI's import-data";

std::string experiment_id_of(const ExperimentViews& views);
// {status, errors}
Value status_of(const ExperimentViews& views);
Value profile_of(ExperimentViews& views);
// NNI's name for the training service: "local", "remote" and so on.
std::string platform_of(const Spec& spec);

// The trials that NNI would list as jobs: all but those from import-data.
std::vector<const Trial*> jobs_in(const ExperimentViews& views);
std::string job_id_of(const ExperimentViews& views, const Trial& trial);
// Finds a job by its NNI id, or by its trial's number. Throws InputError.
const Trial& find_job(const ExperimentViews& views, std::string_view id);
std::string_view job_status_of(const Trial& trial);
Value job_of(ExperimentViews& views, const Trial& trial);

// The intermediate results that count, and then the final one.
Value::List metrics_of(ExperimentViews& views, const Trial& trial);
// The body of /export-data. `with_intermediate` adds what `nnictl experiment export -i` does.
Value exported(ExperimentViews& views, bool with_intermediate);
Value imported_data(ExperimentViews& views);

}  // namespace trimtab::server::nni
