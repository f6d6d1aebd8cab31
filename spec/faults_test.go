package spec

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ownedGroup   = "provider: autoScaling, size: {min: 1, max: 2}, subnets: [subnet-1], "
	managedGroup = "provider: eksManaged, size: {min: 1, max: 2}, subnets: [subnet-1], "
	someResource = "{template: '{apiVersion: a/v1, kind: b}', statusPath: .status.x, successValue: ok, failureValue: bad}"
)

func versioned(cluster, fields string) string {
	return strings.Replace(cluster, "spec: {", "spec: {kubernetes: {"+fields+"}, ", 1)
}

func group(body string) string { return eksCluster + doc(KindNodeGroup, "g", body) }

func existingGroup(fields string) string {
	return group("provider: autoScaling, existing: {name: a}, " + fields)
}

func withTemplate(fields string) string {
	return ownedGroup + "template: {image: ami-1, instanceTypes: [t3.small], instanceProfile: p, " + fields + "}"
}

func managedTemplate(fields string) string {
	return managedGroup + "template: {instanceTypes: [t3.small], nodeRole: 'arn:aws:iam::111122223333:role/n', " + fields + "}"
}

func lifecycle(body string) string { return eksCluster + doc(KindNodeLifecycle, "l", body) }

func window(fields string) string {
	return eksCluster + doc(KindTurndown, "t", "nodeGroups: all, sleep: [{"+fields+"}]")
}

func turndown(name, fields string) string {
	return doc(KindTurndown, name, "sleep: [{days: [Sun]}], "+fields)
}

var staticGroups = doc(KindNodeGroup, "control", "provider: static, nodeSelector: {matchExpressions: [{key: "+controlPlaneLabel+", operator: Exists}]}") +
	doc(KindNodeGroup, "workers", "provider: static, nodeSelector: {matchExpressions: [{key: "+controlPlaneLabel+", operator: DoesNotExist}]}")

func nginx(name, roles string) string {
	return doc(KindLoadBalancer, name, "provider: nginx, nginx: {hosts: ["+name+"]}, address: api.example, roles: ["+roles+"]")
}

func roles(list string) string { return ownCluster + staticGroups + nginx("b", list) }

func nlb(list string) string {
	return eksCluster + staticGroups + doc(KindLoadBalancer, "b", "provider: nlb, nlb: {subnets: [subnet-1]}, roles: ["+list+"]")
}

func custom(fields string) string {
	return ownCluster + doc(KindLatencyProfile, "p", "profile: Custom, custom: {"+fields+"}")
}

// Each source has one mistake, which must give one fault and no follow-on faults.
func TestOneMistakeGivesOneFault(t *testing.T) {
	const api, web = "name: api, apiServer: true, port: 6443, nodeGroups: [control]", "name: web, port: 80, nodeGroups: [workers]"
	existing := doc(KindNodeGroup, "g", "provider: autoScaling, existing: {name: a}")
	pool := doc(KindNodeGroup, "g", "provider: gkePool, existing: {name: a}")
	for _, c := range [][2]string{
		{"# nothing", ".:1:1: the source has no Cluster"},
		{eksCluster + ownCluster, "8:7: Cluster c: a source has only one Cluster, and Cluster c is at a.yaml:2"},
		{doc(KindCluster, "My_Cluster", "platform: eks"), `4:18: Cluster "My_Cluster": metadata.name "My_Cluster" is not a name`},
		{doc(KindCluster, "c", ""), "5:1: Cluster c: spec.platform is missing; set it to eks, gke, kubeadm, openshift or generic"},
		{doc(KindCluster, "c", "platfrom: eks"), `5:8: Cluster c: unknown field "platfrom" in spec; did you mean "platform"?`},
		{doc(KindCluster, "c, namespace: x", "platform: eks"), "manifests have no namespace"},
		{doc(KindCluster, "c", "platform: eks, timeZone: Local"), `spec.timeZone "Local" is not a time zone`},
		{doc(KindCluster, "c", "platform: eks, aws: {region: eu-west-1, accountID: 12345678901}"), "write all 12 digits"},
		{doc(KindCluster, "c", "platform: eks, hosts: {transport: ssm}"), "spec.hosts.transport needs AWS"},
		{doc(KindCluster, "c", "platform: eks, hosts: {user: 'a; b'}"), "is not a user name"},
		{doc(KindCluster, "c", "platform: eks, hosts: {sudo: 2}"), "neither true nor false"},
		{doc(KindCluster, "c", "platform: eks, disruption: {allow: []}"), "spec.disruption.allow is an empty list"},
		{doc(KindCluster, "c", "platform: eks, disruption: 10%"), `spec.disruption is "10%", not a mapping`},
		{doc(KindCluster, "c", "platform: !Ref x"), `has the tag "!Ref"`},
		{doc(KindCluster, "c", "platform: {{ .platform }}"), "unrendered template"},
		{doc(KindCluster, "c", "platform: eks, <<: 1"), "the merge key in spec"},
		{doc(KindCluster, "c", "platform: eks\u00A0"), "5:21: Cluster c: in spec.platform, a non-breaking"},
		{ownCluster + existing, "spec.provider needs AWS, but the Cluster has no spec.aws"},
		{eksCluster + existing + existing, "14:18: NodeGroup g: metadata.name is already used at a.yaml:7"},
		{eksCluster + existing + strings.Replace(existing, "name: g", "name: h", 1), "spec.existing finds the same group as NodeGroup g"},

		{group("provider: asg, size: {min: 1, max: 2}"), `spec.provider "asg" is not a known value; use autoScaling, eksManaged, gkePool, static, clusterAPI or karpenter`},
		{group("provider: clusterAPI, existing: {name: a}"), "needs Cluster API, but the Cluster has no spec.clusterAPI"},
		{group("provider: karpenter"), "spec.existing is missing"},
		{group("provider: karpenter, existing: {}"), "spec.existing needs a name"},
		{group("provider: karpenter, existing: {tags: {a: b}}"), "spec.existing.tags does not apply to provider karpenter"},
		{group("provider: karpenter, existing: {name: nodepool/a}"), "is not the name of a Kubernetes object"},
		{group("provider: karpenter, existing: {name: a}, size: {min: 1, max: 2}"), "spec.size does not apply to an existing group"},
		{group("provider: karpenter, existing: {name: a}, rollout: {onFailure: rollback}"), "rollback would change a template that another tool keeps"},
		{group("provider: karpenter, existing: {name: a}") + doc(KindTurndown, "t", "nodeGroups: [g], strategy: zero, sleep: [{days: [Sun]}]"), "has nothing to wake it"},
		{group("provider: static"), "spec.nodeSelector is missing"},
		{group("provider: static, nodeSelector: {}, rollout: {}"), "spec.rollout does not apply to provider static"},
		{group("provider: autoScaling, existing: {}"), "needs exactly one of name and tags"},
		{group("provider: autoScaling, existing: {name: “a”}"), "the curly quote"},
		{existingGroup("size: {min: 1, max: 2}"), "spec.size does not apply to an existing group"},
		{existingGroup("deletionPolicy: delete"), "spec.deletionPolicy does not apply to an existing group"},
		{existingGroup("rollout: {onFailure: rollback}"), "rollback would change a template that another tool keeps"},
		{existingGroup("rollout: {maxSurge: 0%}"), "are both zero"},
		{existingGroup("rollout: {maxSurge: 1.5}"), "is not a number of nodes or a percentage"},
		{existingGroup("rollout: {strategy: customResource}"), "spec.rollout.customResource is missing"},
		{existingGroup("rollout: {customResource: " + someResource + "}"), "does not apply to strategy rollingUpdate"},
		{existingGroup("rollout: {strategy: customResource, customResource: " + strings.Replace(someResource, "b}'", "{{ .x'", 1) + "}"), "template does not render: on its line 1"},
		{existingGroup("rollout: {strategy: customResource, customResource: " + strings.Replace(someResource, "bad", "OK", 1) + "}"), "equals successValue"},
		{group(strings.Replace(withTemplate(""), "min: 1", "min: 3", 1)), "spec.size.min 3 is above max, 2"},
		{group(strings.Replace(withTemplate(""), "max: 2", "max: two", 1)), `spec.size.max "two" is not a whole number`},
		{group(strings.Replace(withTemplate(""), "max: 2", "max: 2, desired: 0", 1)), "spec.size.desired 0 is out of range; write 1 to 2"},
		{group(strings.Replace(withTemplate(""), "image: ami-1, ", "", 1)), "spec.template.image is missing"},
		{group(strings.Replace(withTemplate(""), "[subnet-1]", "subnet-1", 1)), `spec.subnets is "subnet-1", not a list`},
		{group(withTemplate("spot: {}") + ", warmPool: {}"), "spec.warmPool cannot go with spot"},
		{group(withTemplate("") + ", tags: {'aws:x': y}"), "is not a tag key of your own"},
		{group(withTemplate("") + ", lifecycleHooks: [{name: a, transition: launch, notificationARN: 'arn:aws:x'}]"), "only one of notificationARN and roleARN"},
		{group(withTemplate("version: 1.34")), "does not apply to provider autoScaling"},
		{group(withTemplate("labels: {a: b, a: c}")), `repeats the key "a"`},
		{group(withTemplate("labels: {a: null}")), `has null for "a"`},
		{group(withTemplate("labels: {a: b c}")), `spec.template.labels["a"] "…" is not a label value`},
		{group(withTemplate("volumes: [{sizeGiB: 1}, {sizeGiB: 2}]")), `volumes[1].device repeats "/dev/xvda"`},
		{group(withTemplate("volumes: [{sizeGiB: 1, type: io2}]")), "iops is missing"},
		{group(withTemplate("kubelet: {evictionSoft: {pid.available: 5%}}")), "only one of evictionSoft and evictionSoftGracePeriod"},
		{group(managedGroup + "template: {instanceTypes: [t3.small]}"), "spec.template.nodeRole is missing"},
		{group(managedTemplate("spot: {percent: 50}")), "all spot or all on demand"},
		{group(managedTemplate("image: ami-1, version: 1.34")), "cannot go with amiType"},
		{strings.Replace(group(managedTemplate("")), "platform: eks", "platform: generic", 1), "eksManaged needs platform eks"},

		{group(managedTemplate("amiType: AL2_x86_64, kubelet: {maxPods: 9}")), "read no NodeConfig"},
		{group(managedTemplate("labels: {kubernetes.io/role: a}")), "whose prefix EKS refuses"},
		{eksCluster + doc(KindNodeGroup, "v1.2", managedTemplate("")), "has a dot"},
		{strings.Replace(nlb("{"+web+"}"), "nlb: {", "nlb: {scheme: internet-facing, ", 1), "would admit only the VPC"},
		{window("from: 19:00, to: 19:00"), "24 hours of every day, so the groups would never wake"},
		{window("cron: '0 19 * * *', duration: 24h, timeZone: Europe/Berlin"), "until its cron fires again, so the groups would never wake"},
		{eksCluster + turndown("t", "nodeGroups: all, wakeAhead: 1d"), "would never sleep"},
		{eksCluster + doc(KindTurndown, "t", "nodeGroups: all, wakeAhead: 2h, sleep: [{start: 2031-01-01T10:00, end: 2031-01-01T11:00}]"), "the longest sleep, 1h"},
		{lifecycle("expireAfter: 0s"), "is not positive; write a longer time, or never"},
		{lifecycle("emptyAfter: -1m"), "is not a duration"},
		{lifecycle("nodeGroups: [workrs]") + staticGroups, `"workrs" is not a NodeGroup of this source; did you mean "workers"?`},
		{lifecycle("nodeSelector: {pool: a}"), `unknown field "pool" in spec.nodeSelector; remove it, or use matchLabels or matchExpressions`},
		{lifecycle("nodeSelector: {matchExpressions: [{key: a, operator: In}]}"), "values is missing"},
		{lifecycle("nodeSelector: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}"), "does not apply to operator Exists"},
		{lifecycle("nodeSelector: {matchLabels: {a: b}}") + doc(KindNodeLifecycle, "m", "nodeSelector: {matchExpressions: [{key: a, operator: In, values: [b]}]}"), "selects the same nodes as NodeLifecycle l"},

		{window(""), "spec.sleep[0] has no times"},
		{window("days: [Mon], cron: '0 0 * * *'"), "mixes two forms"},
		{window("from: 19:00"), "only one of from and to"},
		{window("form: 19:00, to: 07:00"), `did you mean "from"?`},
		{window("from: 7pm, to: 07:00"), "is not a time of day"},
		{window("from: 24:00, to: 07:00"), "24:00 is the end of a day"},
		{window("days: [Mon-Fri]"), "list each day"},
		{window("days: [Tues]"), `did you mean "Tue"?`},
		{window("days: [Tue, tuesday]"), `repeats "Tue"`},
		{window("days: [Mon, ~]"), "days[1] is empty"},
		{window("cron: '0 0 * * *'"), "only one of cron and duration"},
		{window("cron: '0 0 30 2 *', duration: 1h"), "it never fires"},
		{window("cron: '0 0 0 * * *', duration: 1h"), "expected exactly 5 fields"},
		{window("start: 2027-02-30, end: 2027-03-01"), "is not a date or a time"},
		{window("start: 2027-03-02, end: 2027-03-01"), "is not after the start"},
		{window("start: 2027-03-01, end: 2027-03-02, repeat: daily"), "longer than its daily period"},
		{eksCluster + turndown("t", ""), "spec.nodeGroups is missing; list the groups, or write all"},
		{eksCluster + turndown("t", "nodeGroups: g"), "write all, or a list"},
		{eksCluster + turndown("t", "nodeGroups: all, strategy: standard"), "EKS has none"},
		{eksCluster + turndown("t", "nodeGroups: all, strategy: zero, keep: {namespaces: [a]}"), "strategy zero leaves none"},
		{eksCluster + turndown("t", "nodeGroups: all, keep: {selectors: [{}]}"), "would keep every workload"},
		{eksCluster + staticGroups + turndown("t", "nodeGroups: [control]"), "never sleeps"},
		{eksCluster + existing + turndown("t", "nodeGroups: [g]") + turndown("u", "nodeGroups: [g]"), "g is also in Turndown t"},
		{eksCluster + existing + turndown("t", "nodeGroups: all") + turndown("u", "nodeGroups: [g]"), "overlaps with Turndown t"},

		{eksCluster + doc(KindMaintenance, "m", "when: {}, reboot: true"), "would never make a node due"},
		{eksCluster + doc(KindMaintenance, "m", "when: {revision: a}, verify: 'true'"), "would drain each node for nothing"},
		{eksCluster + doc(KindMaintenance, "m", "when: {uptimeOver: 30d}, run: 'true'"), "would hold for ever without a reboot"},
		{eksCluster + doc(KindMaintenance, "m", "when: {fileExists: reboot-required}, reboot: true"), "spec.when.fileExists"},
		{eksCluster + doc(KindMaintenance, "m", "when: {revision: a}, reboot: true, nodeGroups: [absent]"), "absent"},
		{eksCluster + doc(KindNodeLifecycle, "l", "repair: {steps: [replace, reboot]}"), "spec.repair.steps"},
		{eksCluster + doc(KindNodeLifecycle, "l", "repair: {conditions: [{type: Ready}]}"), "spec.repair.conditions[0]"},

		{eksCluster + doc(KindHealthGate, "h", "prometheus: {max: 1}"), "spec.prometheus.query"},
		{eksCluster + doc(KindHealthGate, "h", "prometheus: {query: up}"), "would pass at any value"},
		{eksCluster + doc(KindHealthGate, "h", "prometheus: {query: up, max: 1%}"), "is not a number"},
		{eksCluster + doc(KindHealthGate, "h", "prometheus: {query: up, max: NaN}"), "is not a number"},
		{eksCluster + doc(KindHealthGate, "h", "prometheus: {query: up, min: 2, max: 1}"), "nothing would pass"},
		{eksCluster + doc(KindHealthGate, "h", "passes: 2"), "needs exactly one of"},
		{eksCluster + doc(KindHealthGate, "h", "alerts: {}, prometheus: {query: up, min: 1}"), "needs exactly one of"},
		{eksCluster + doc(KindHealthGate, "h", "alerts: {matchLabels: {'a\"b': c}}"), "spec.alerts.matchLabels"},
		{eksCluster + doc(KindHealthGate, "h", "alerts: {}, nodeGroups: [absent]"), "absent"},
		{group(withTemplate("") + ", follows: {after: 1d}"), "needs one of image and groups"},
		{group(withTemplate("") + ", follows: {image: 'ssm:/{version}', after: 1d}"), "has no spec.kubernetes.version"},
		{existingGroup("follows: {image: 'ssm:/a', after: 1d}"), "has no value to rewrite"},
		{existingGroup("follows: {groups: [{cluster: a, name: b}], after: 1d}"), "has no value to rewrite"},

		{versioned(gkeCluster, "version: '1.34'"), "applies only to platforms eks and kubeadm"},
		{versioned(eksCluster, "version: 1.34.1"), `which EKS chooses; write "1.34"`},
		{versioned(eksCluster, "version: latest"), "spec.kubernetes.version"},
		{versioned(eksCluster, "addons: {coredns: default}"), "set spec.kubernetes.version too"},
		{versioned(eksCluster, "version: '1.34', patches: /patches"), "applies only to platform kubeadm"},
		{versioned(ownCluster, "version: '1.34'"), "write it like 1.34.1"},
		{versioned(ownCluster, "version: 1.34.1, addons: {coredns: default}"), "applies only to platform eks"},
		{versioned(ownCluster, "version: 1.34.1, install: {from: packages, script: 'true'}"), "needs one of from and script"},

		{strings.Replace(gkeCluster, "gke", "eks", 1), "spec.gcp needs platform gke, not eks"},
		{strings.Replace(eksCluster, "platform: eks", "platform: gke", 1), "spec.aws does not apply to platform gke"},
		{strings.Replace(gkeCluster, "example-dev", "123456789012", 1), "spec.gcp.project"},
		{strings.Replace(gkeCluster, "europe-west1", "eu/west", 1), "spec.gcp.location"},
		{strings.Replace(gkeCluster, "name: c", "name: 1st", 1), "metadata.name is no name in GKE"},
		{eksCluster + pool, "gkePool needs platform gke, not eks"},
		{doc(KindCluster, "c", "platform: gke") + pool, "the Cluster has no spec.gcp"},
		{gkeCluster + doc(KindNodeGroup, "g", "provider: gkePool"), "spec.existing"},
		{gkeCluster + pool + turndown("t", "nodeGroups: all, strategy: standard"), "GKE has none"},
		{gkeCluster + pool + turndown("t", "nodeGroups: all, host: {instanceType: t3.small}"), "write it like e2-small"},
		{eksCluster + existing + turndown("t", "nodeGroups: all, host: {instanceType: e2-small}"), "write it like m7i.large"},
		{gkeCluster + pool + doc(KindLoadBalancer, "b", "provider: nlb, nlb: {subnets: [subnet-1]}, roles: [{name: web, port: 80, nodeGroups: [g]}]"), "GKE"},

		{roles("{"+api+"}") + nginx("c", "{"+api+"}"), "makes a second API role"},
		{roles("{" + api + ", proxyProtocol: true}"), "would break every request"},
		{roles("{" + api + ", protocol: udp}"), "the API server speaks tcp"},
		{roles("{name: api, apiServer: true, port: 6443, nodeGroups: [workers]}"), "workers has no control-plane node"},
		{strings.Replace(roles("{"+api+"}"), "address: api.example, ", "", 1), "the API endpoint needs one"},
		{strings.Replace(roles("{"+api+"}"), "api.example", "'api.example:6443'", 1), "with no scheme or port"},
		{roles("{" + web + "}, {name: b, port: 80, nodeGroups: [workers]}"), `roles[1].port repeats "80/tcp"`},
		{roles("{"+web+"}") + strings.Replace(nginx("c", "{"+web+"}"), "[c]", "[b]", 1), "80 is taken on b by LoadBalancer b"},
		{strings.Replace(roles("{"+web+"}"), "hosts: [b]", "nodeGroups: [workers]", 1), "where nginx itself runs"},
		{roles("{" + web + ", healthCheck: {}}"), "does not apply to provider nginx"},
		{nlb("{" + api + "}"), "cannot be set on platform eks"},
		{nlb("{" + web + "}, {name: b, port: 80, protocol: udp, nodeGroups: [workers]}"), `repeats "80"`},
		{nlb("{" + web + ", idleTimeout: 5s}"), "write 1m to 1h40m"},
		{nlb("{" + web + ", healthCheck: {protocol: tcp, path: /}}"), "does not apply to a tcp probe"},

		{custom("nodeStatusUpdateFrequency: 5s, nodeMonitorGracePeriod: 10s"), "raise it to 40s or lower nodeLeaseDuration"},
		{custom("nodeStatusUpdateFrequency: 1m"), "50s does not outlast one Lease renewal (10s) and one hung request (40s)"},
		{custom("notReadyToleration: 1.5s"), "not a whole number of seconds"},
		{custom("podEvictionTimeout: 1m"), "no longer has that setting"},
		{custom("pod-eviction-timeout: 1m"), "so use notReadyToleration and unreachableToleration"},
		{strings.Replace(custom(""), "kubeadm", "openshift", 1), "does not exist on OpenShift"},
		{custom("") + doc(KindLatencyProfile, "q", "profile: Default"), "a source has only one LatencyProfile"},
	} {
		t.Run(c[1], func(t *testing.T) {
			assert.Contains(t, onlyFault(t, oneFile(c[0]), "."), c[1])
		})
	}
}

func TestWarningsDoNotStopLoading(t *testing.T) {
	for text, want := range map[string]string{
		custom("nodeMonitorGracePeriod: 40s"):                                       "notice a dead connection",
		existingGroup("disruption: {maxUnavailable: 0}"):                            "no healthy node is ever replaced",
		window("days: [Mon], from: 19:00, to: 19:00"):                               "it lasts 24 hours",
		window("from: 00:00, to: 24:00"):                                            "wake only for `nodetide wake`",
		eksCluster + turndown("t", "nodeGroups: all, except: [{days: [Sat, Sun]}]"): "the groups never sleep",
		eksCluster + doc(KindTurndown, "t", "nodeGroups: all, wakeAhead: 2h, sleep: [{days: [Sun]}, {from: 03:00, to: 04:00}]"):                                       "the shortest sleep, 1h",
		existingGroup("disruption: {deny: [{cron: '@daily', duration: 24h}]}"):                                                                                        "it never closes",
		existingGroup("disruption: {allow: [{days: [Sun]}], deny: [{days: [Sat, Sun]}]}"):                                                                             "leaves no time at all",
		group(withTemplate("labels: {kubernetes.io/role: a, node.kubernetes.io/pool: b}")):                                                                            "has kubernetes.io/role",
		group(managedTemplate("amiType: AL2023_ARM_64_STANDARD")):                                                                                                     "another processor",
		group(withTemplate("") + ", lifecycleHooks: [{name: a, transition: launch}]"):                                                                                 "ends every new machine after 5m",
		group(withTemplate("taints: [{key: nodetide.dev/not-ready, effect: NoSchedule}]")+", clusterAutoscaler: true") + doc(KindNodeLifecycle, "l", "readiness: {}"): "takes for permanent",
		lifecycle("repair: {maxUnhealthy: 0%}"):                                                                                                                       "no node is ever repaired",
		group(withTemplate("imageUpdates: follow")):                                                                                                                   "has nothing to follow",
		group(withTemplate("labels: {node-role.kubernetes.io/worker: a}")):                                                                                            "refuses to start",
		group(withTemplate("") + ", suspendedProcesses: [Launch]"):                                                                                                    "cannot replace nodes or sleep",
		strings.Replace(group(withTemplate("")), "eks", "kubeadm", 1):                                                                                                 "joins only EKS by itself",
		ownCluster + staticGroups + turndown("t", "nodeGroups: [workers]"):                                                                                            "its machines stay on",
	} {
		warnings := mustLoad(t, oneFile(text), ".").Warnings
		require.Len(t, warnings, 1, want)
		assert.Contains(t, warnings.Error(), want)
	}
}
