# Copy to .github/workflows/, and fill in the role, the region, the clusters and a commit of nodetide.
name: plan
on:
  pull_request:
    paths: [clusters/**]

permissions:
  contents: read
  id-token: write
  pull-requests: write
  statuses: write

jobs:
  plan:
    # A fork's job gets neither the role nor a token that may write.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        cluster: [dev]
    # Two runs at once could both make the first comment.
    concurrency: plan-${{ github.event.pull_request.number }}-${{ matrix.cluster }}
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          fetch-depth: 0
      - uses: aws-actions/configure-aws-credentials@b47578312673ae6fa5b5096b330d9fbac3d116df # v4.2.1
        with:
          role-to-assume: arn:aws:iam::111122223333:role/nodetide-plan
          aws-region: us-east-1
      - run: aws eks update-kubeconfig --name "$CLUSTER"
        env:
          CLUSTER: ${{ matrix.cluster }}
      - uses: nodetide/nodetide/deploy/ci/github@COMMIT
        with:
          path: clusters/${{ matrix.cluster }}
