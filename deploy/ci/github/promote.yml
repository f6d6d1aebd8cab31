# Copy to .github/workflows/ or .gitea/workflows/, and fill in the role, the region, the clusters and a commit of nodetide.
name: promote
on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch: {}

permissions:
  id-token: write

# Two runs at once could both open a request.
concurrency: promote

jobs:
  promote:
    runs-on: ubuntu-latest
    steps:
      # Gitea has no such login: give the job AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY from secrets instead.
      - uses: aws-actions/configure-aws-credentials@b47578312673ae6fa5b5096b330d9fbac3d116df # v4.2.1
        with:
          role-to-assume: arn:aws:iam::111122223333:role/nodetide-plan
          aws-region: us-east-1
      - run: |
          aws eks update-kubeconfig --name staging --alias staging
          aws eks update-kubeconfig --name production --alias production
      - run: GOTOOLCHAIN=auto GOBIN="$RUNNER_TEMP" go install github.com/nodetide/nodetide/cmd/nodetide@COMMIT
      - run: '"$RUNNER_TEMP/nodetide" promote --pull-request --path clusters "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"'
        env:
          # It needs to write contents and pull requests. A request that the job's own token opens starts no workflow, and so gets no plan.
          NODETIDE_FORGE_TOKEN: ${{ secrets.PROMOTE_TOKEN }}
