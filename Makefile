PKGS ?= ./...
FUZZTIME ?= 1m
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --always --dirty --abbrev=12 2>/dev/null || echo devel)
COMMIT = $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)
TOOLS = go run ./test/cmd/tools
# The end-to-end tests mostly wait, so more of them run at once than there are cores.
TEST = go test -tags '$(TAGS)' -p 3 -parallel 5 -timeout 40m
# A simulation runs on one goroutine, where the race detector could only slow it down.
SERIAL = $(filter %/test/simulation,$(shell go list $(PKGS)))
CONCURRENT = $(filter-out %/test/simulation,$(shell go list $(PKGS)))

# Nothing started from here can reach a real cloud or a metadata address.
unexport $(filter AWS_%,$(.VARIABLES))
override AWS_EC2_METADATA_DISABLED := true
override AWS_ACCESS_KEY_ID := sandbox
override AWS_SECRET_ACCESS_KEY := sandbox
override AWS_REGION := us-east-1
override AWS_ENDPOINT_URL := http://127.0.0.1:1
# The SDK assumes roles through a client that ignores the general endpoint.
override AWS_ENDPOINT_URL_STS := http://127.0.0.1:1
override AWS_CONFIG_FILE := /dev/null
override AWS_SHARED_CREDENTIALS_FILE := /dev/null
export AWS_EC2_METADATA_DISABLED AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_REGION AWS_ENDPOINT_URL
export AWS_ENDPOINT_URL_STS AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE
override GOOGLE_APPLICATION_CREDENTIALS := /dev/null
override GCE_METADATA_HOST := 127.0.0.1:1
override CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER := http://127.0.0.1:1/
override CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE := http://127.0.0.1:1/
override CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDSCHEDULER := http://127.0.0.1:1/
export GOOGLE_APPLICATION_CREDENTIALS GCE_METADATA_HOST CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER
export CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDSCHEDULER

.PHONY: help dist manifests build test test-all test-life test-neighbours bin/isolated test-hosts hosts bin/hosts lint vet soak breaks bench sandbox demo

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Write bin/nodetide
	go build -ldflags '-X github.com/nodetide/nodetide/internal/cli.commit=$(COMMIT)' -o bin/nodetide ./cmd/nodetide

dist: ## Write an archive for each of PLATFORMS, and their checksums, to dist/
	@rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=nodetide_$(VERSION)_$${os}_$$arch; echo "dist/$$name.tar.gz"; \
		GOOS=$$os GOARCH=$$arch CGO_ENABLED=0 go build -trimpath -buildvcs=auto -ldflags='-s -w' -o "dist/$$name/nodetide" ./cmd/nodetide; \
		cp -R README.md CHANGELOG.md docs deploy "dist/$$name"; \
		COPYFILE_DISABLE=1 tar -C dist -czf "dist/$$name.tar.gz" "$$name"; rm -r "dist/$$name"; \
	done
	@cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz >checksums.txt

manifests: ## Write deploy/manifests/nodetide.yaml from the chart
	@helm=$$($(TOOLS) helm) && "$$helm" template nodetide deploy/chart --namespace nodetide --values deploy/manifests.values.yaml >deploy/manifests/nodetide.yaml

# Tools are installed first, so that building them does not count against a test's timeout.
test: ## Run the tests of PKGS (default ./...) that need only Go and git; RACE=1 adds the race detector
	@if go list -deps -test $(PKGS) | grep -q /nodetide/test/tools; then $(TOOLS) etcd kwok kube-apiserver helm >/dev/null; fi
ifeq ($(RACE),1)
	@$(if $(CONCURRENT),CGO_ENABLED=1 $(TEST) -race $(CONCURRENT))
	$(if $(SERIAL),$(TEST) $(SERIAL))
else
	$(TEST) $(PKGS)
endif
	@$(if $(TAGS),,echo 'Not run here: the tests that need moto, Ansible, promtool, Prometheus, Gitea, Chromium, gpg or ssh-keygen, and the upgrade from the last release. `make test-all` runs those too.')

test-all: ## Run those, and the tests that need other programs, which it installs or names
	@for program in gpg ssh-keygen; do command -v $$program >/dev/null || { echo "Install $$program (on Debian: apt-get install gnupg openssh-client), and run this again." >&2; exit 1; }; done
	@$(TOOLS) moto_server ansible-playbook promtool gitea prometheus >/dev/null
	@$(MAKE) --no-print-directory test TAGS=alltools

test-life: ## Play SEEDS (200) random lives of the simulation
	go test ./test/simulation -timeout 0 -run 'TestRandom(Life|Controllers|ControlPlane|Partitions|GKE|Maintenance|Upgrades|Etcd|Refreshes|Gates)' -seeds=$(or $(SEEDS),200)

# What each neighbour's tests need. They are installed first, since the tests have no network.
NEIGHBOURS ?= ClusterAPI Karpenter Flux KEDA OpenTofu
ClusterAPI_TOOLS = cluster-api
Karpenter_TOOLS = karpenter
Flux_TOOLS = source-controller kustomize-controller
KEDA_TOOLS = keda
OpenTofu_TOOLS = tofu

test-neighbours: bin/isolated ## Test beside the real NEIGHBOURS (ClusterAPI Karpenter Flux KEDA OpenTofu), in a network namespace (Linux)
	@for name in $(foreach name,$(NEIGHBOURS),$(if $($(name)_TOOLS),,$(name))); do echo "No neighbour is named $$name." >&2; exit 1; done
	@$(TOOLS) etcd kwok kube-apiserver helm $(foreach name,$(NEIGHBOURS),$($(name)_TOOLS)) >/dev/null
	go test -tags neighbours -count 1 -parallel 4 -timeout 40m -exec '$(CURDIR)/bin/isolated' -run "^TestNeighbour($$(echo $(NEIGHBOURS) | tr ' ' '|'))" ./test/e2e

bin/isolated:
	@go build -o $@ ./test/cmd/isolated

test-hosts hosts: export TEST_HOSTS_FROM = $(FROM)
test-hosts: bin/hosts ## Test on real kubeadm hosts (Linux, root); KEPT=1 uses those of `make hosts`, RUN and SKIP pick tests by regexp, FROM=1.33.4 is the release to upgrade from
	@bin/hosts check
	@$(MAKE) --no-print-directory build
	go test -tags hosts -count 1 -v -timeout 60m -run '$(RUN)' -skip '$(SKIP)' -exec '"$(CURDIR)/bin/hosts" $(if $(filter 1,$(KEPT)),exec,run)' ./test/hosts -args -nodetide '$(CURDIR)/bin/nodetide'

hosts: bin/hosts ## Keep real kubeadm hosts running until Ctrl-C
	@exec bin/hosts keep

bin/hosts:
	@go build -o $@ ./test/cmd/hosts

# Its cache holds the paths of files, and so cannot be shared with another checkout.
lint: ## Run golangci-lint on PKGS, tests included
	@linter=$$($(TOOLS) golangci-lint) && set -x && GOLANGCI_LINT_CACHE='$(CURDIR)/bin/lint-cache' "$$linter" run $(PKGS)

vet: ## Run go vet on PKGS
	go vet -tags hosts,alltools,neighbours,soak $(PKGS)

SHARES = 20
PARTS ?= fuzz large-files every-write $(addprefix lives-,$(shell seq $(SHARES))) breaks daemon neighbours hosts upgrade next
# A part that has passed is not run again until the code changes.
SOAKED = bin/soaked/$(shell { git rev-parse 'HEAD^{tree}'; git status --porcelain; git diff HEAD; echo $(PKGS) $(FUZZTIME) $(SEEDS); } | git hash-object --stdin)

soak: ## Run the long sweeps, for hours, and go on where the last run stopped; PARTS picks some
	@set -e; soaked=$(SOAKED) failed=; mkdir -p $$soaked; for part in $(PARTS); do \
		if [ -e $$soaked/$$part ]; then echo "$$part has passed."; \
		elif $(MAKE) --no-print-directory soak-$$part; then touch $$soaked/$$part; else failed="$$failed $$part"; fi; \
	done; [ -z "$$failed" ] || { echo "These parts failed:$$failed." >&2; exit 1; }

# By default the shrinking of one new input may take all of the time.
soak-fuzz:
	@set -e; for dir in $$(go list -f '{{.Dir}}' $(PKGS)); do \
		for target in $$(cat "$$dir"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p'); do \
			echo "$$target"; go test "$$dir" -vet=off -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x; \
		done; \
	done

soak-large-files:
	go test -tags alltools ./internal/source/git -timeout 0 -v -run LargeFile -commit-every=1

soak-every-write:
	go test ./test/simulation -timeout 0 -every-write -skip TestRandom

# 2,100 seeds are 10,000 lives, since each kind of life takes its own share of them.
soak-lives-%:
	go test ./test/simulation -timeout 0 -run TestRandom -seeds=$(or $(SEEDS),2100) -share=$* -shares=$(SHARES)

soak-daemon:
	go test -tags soak ./test/e2e -count 1 -timeout 0 -v -run TestEndurance

soak-breaks: breaks
soak-neighbours: test-neighbours
soak-hosts: test-hosts

soak-upgrade:
	$(MAKE) --no-print-directory test-hosts FROM=1.33.4 RUN=TestUpgrade

soak-next:
	NODETIDE_TEST_KUBERNETES=next $(MAKE) --no-print-directory test PKGS="./test/sandbox ./test/e2e"

breaks: ## Break each safety rule of the product in turn, and require the simulation to notice
	go test ./test/breaks -count 1 -timeout 0 -v -run TestBreaks -seeds=300

bench_peers_TOOLS = $(ClusterAPI_TOOLS) $(Karpenter_TOOLS)
bench_react_TOOLS = $(Flux_TOOLS)
bench_validate_TOOLS = kubeconform

bench: build bin/isolated ## Measure against other tools, for about an hour (Linux); BENCH=drain, rollout, peers, react, cold, pass, memory, calls, validate, idle or binary runs one
	@go build -o bin/ ./test/cmd/peak ./test/cmd/informers
	@$(TOOLS) etcd kwok kube-apiserver $(if $(BENCH),$(bench_$(BENCH)_TOOLS),$(bench_peers_TOOLS) $(bench_react_TOOLS) $(bench_validate_TOOLS)) >/dev/null
	@go test ./test/bench -exec '$(CURDIR)/bin/isolated' -run '^$$' -bench '(?i)^Benchmark$(BENCH)' -benchtime 1x -timeout 0 >bin/bench.txt || { cat bin/bench.txt; exit 1; }
	@grep -q '^|' bin/bench.txt || { echo 'No benchmark is named $(BENCH).' >&2; exit 1; }
	@printf '| Work | nodetide | Against | Ratio and target |\n|---|---|---|---|\n' && grep '^|' bin/bench.txt

sandbox: ## Run a local cluster and simulated clouds until Ctrl-C
	@go build -o bin/sandbox ./test/cmd/sandbox
	@exec bin/sandbox -env-file bin/sandbox.env

demo: build ## Show nodetide at work in a sandbox; DEMO=name picks one
ifeq ($(DEMO),cluster-api)
	@$(TOOLS) etcd kwok kube-apiserver cluster-api >/dev/null
	@go build -o bin/ ./test/cmd/isolated ./test/cmd/demo
	bin/isolated bin/demo $(DEMO)
else
	go run ./test/cmd/demo $(DEMO)
endif
