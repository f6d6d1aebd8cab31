# Include this file, extend the job once, and add a pipeline schedule:
#
#   promote:
#     extends: .nodetide-promote
#     variables: {PROMOTE_PATH: clusters, PROMOTE_VERSION: COMMIT}
#
# The job needs a KUBECONFIG with a context named after each cluster, AWS credentials, and a masked variable GITLAB_TOKEN
# with a project access token (scopes api and write_repository, role Developer).
.nodetide-promote:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  # Two runs at once could both open a request.
  resource_group: nodetide-promote
  variables:
    PROMOTE_PATH: .
    GIT_STRATEGY: none
  script:
    # An EKS kubeconfig gets its token from aws.
    - command -v aws >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends awscli; }
    - go install "github.com/nodetide/nodetide/cmd/nodetide@${PROMOTE_VERSION:?set it to a commit of nodetide}"
    - nodetide promote --pull-request --path "$PROMOTE_PATH" "$CI_PROJECT_URL.git"
