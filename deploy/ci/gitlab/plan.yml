# Include this file, and extend the job once for each cluster:
#
#   plan-dev:
#     extends: .nodetide-plan
#     variables: {PLAN_SOURCE: clusters/dev, PLAN_VERSION: COMMIT}
#
# The job needs KUBECONFIG, AWS credentials, and a masked variable GITLAB_TOKEN with a project access token
# (scope api, role Developer). CI_JOB_TOKEN may not write notes.
.nodetide-plan:
  image: golang:1.26
  rules:
    # A fork's pipeline can be run in this project, where its code would get the credentials.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  # Two runs at once could both make the first comment.
  resource_group: nodetide-$CI_MERGE_REQUEST_IID-$CI_JOB_NAME_SLUG
  variables:
    PLAN_SOURCE: .
    GIT_DEPTH: "0"
  script:
    # An EKS kubeconfig gets its token from aws.
    - command -v aws >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends awscli; }
    - go install "github.com/nodetide/nodetide/cmd/nodetide@${PLAN_VERSION:?set it to a commit of nodetide}"
    - nodetide plan --comment --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" -- "$PLAN_SOURCE"
