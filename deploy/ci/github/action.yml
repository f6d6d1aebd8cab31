name: nodetide plan
description: Show in the pull request what merging it will do to a cluster's nodes.

inputs:
  path:
    description: The folder or file that holds the cluster's manifests.
    default: .
  base:
    description: The revision that the request will be merged into, which must have been fetched. Empty turns the comparison off.
    default: ${{ github.event.pull_request.base.sha }}
  token:
    description: A token that may write pull requests and statuses.
    default: ${{ github.token }}
  user:
    description: The login behind a GitHub App's token, such as fleet-app[bot].
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-go@d35c59abb061a4a6fb18e82ac0862c26744d6ab5 # v5.5.0
      with:
        go-version: "1.26"
        cache: false
    - name: Build nodetide
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH/../../.." -o "$RUNNER_TEMP/nodetide" ./cmd/nodetide
    - name: Plan
      shell: bash
      # Inputs reach the script as variables, so that none is read as shell.
      env:
        SOURCE: ${{ inputs.path }}
        NODETIDE_BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha }}
        NODETIDE_FORGE_TOKEN: ${{ inputs.token }}
        NODETIDE_FORGE_USER: ${{ inputs.user }}
      run: |
        # The event's base can lag behind the one that the checkout was merged with.
        if [ -n "$EVENT_BASE" ] && [ "$NODETIDE_BASE" = "$EVENT_BASE" ] && [ "$(git rev-parse HEAD)" = "$GITHUB_SHA" ] && git rev-parse -q --verify 'HEAD^2' >/dev/null; then
          NODETIDE_BASE=$(git rev-parse 'HEAD^1')
        fi
        "$RUNNER_TEMP/nodetide" plan --comment -- "$SOURCE"
