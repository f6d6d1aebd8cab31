package spec

import (
	"maps"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func patch(kind Kind, name, body string) string { return doc(kind, name+", merge: true", body) }

const freeze = "{start: 2026-12-20, end: 2027-01-04, repeat: yearly}"

func fleetWith(files map[string]string) fstest.MapFS {
	all := map[string]string{
		"base/cluster.yaml": doc(KindCluster, "base", "platform: eks, aws: {region: eu-west-1}, timeZone: Europe/Berlin, disruption: {maxUnavailable: 3, deny: ["+freeze+"]}, "+
			"nodeGroupDefaults: {template: {labels: {team: a, tier: low}}}"),
		"base/web.yaml": doc(KindNodeGroup, "web", "provider: autoScaling, size: {min: 2, max: 9}, subnets: [subnet-0a, subnet-0b], "+
			"template: {image: ami-01, instanceTypes: [m7i.large], instanceProfile: p, labels: {pool: web, tier: high}}"),
		"dev/cluster.yaml": patch(KindCluster, "dev", "include: [../base]"),
	}
	maps.Copy(all, files)
	return folder(all)
}

func TestMappingsMergeListsReplaceAndNullRemoves(t *testing.T) {
	source := mustLoad(t, fleetWith(map[string]string{
		"dev/cluster.yaml": patch(KindCluster, "dev", "include: [../base, ../large]"),
		"large/web.yaml":   patch(KindNodeGroup, "web", "size: {min: 5, max: 50}"),
		"dev/web.yaml":     patch(KindNodeGroup, "web", "size: {max: 60}, subnets: [subnet-0c], template: {labels: {tier: null}}"),
	}), "dev")
	web := source.NodeGroups[0].Spec
	assert.Equal(t, [2]int{5, 60}, [2]int{web.Size.Min, web.Size.Max})
	assert.Equal(t, []string{"subnet-0c"}, web.Subnets)
	assert.Equal(t, map[string]string{"pool": "web", "team": "a"}, web.Template.Labels)
	assert.Equal(t, "dev", source.Cluster.Spec.AWS.ClusterName)
	rendered := mustRender(t, source)
	assert.Equal(t, rendered, mustRender(t, mustLoad(t, oneFile(rendered), ".")), "what is stored needs no base")
}

func TestOnlyNullDropsASharedFreeze(t *testing.T) {
	for disruption, want := range map[string]int{
		"{deny: [{days: [Fri]}]}": 2, "{deny: []}": 1, "{deny: }": 1, "": 1, "{maxUnavailable: 1}": 1, "{deny: null}": 0,
	} {
		source := mustLoad(t, fleetWith(map[string]string{"dev/cluster.yaml": patch(KindCluster, "dev", "include: [../base], disruption: "+disruption)}), "dev")
		assert.Len(t, source.Cluster.Spec.Disruption.Deny, want, disruption)
	}
}

func TestAFaultIsInTheFileThatHoldsTheValue(t *testing.T) {
	const cluster = "platform: eks, aws: {region: eu-west-1}, "
	for want, files := range map[string]map[string]string{
		`^dev/web.yaml:5:.*unknown field "sise"`: {"dev/web.yaml": patch(KindNodeGroup, "web", "sise: 1")},
		`^base/web.yaml:5:.*spec.size.min`:       {"dev/web.yaml": patch(KindNodeGroup, "web", "size: {max: 1}")},
		`^base/cluster.yaml:5:.*spec.timeZone`:   {"base/cluster.yaml": doc(KindCluster, "base", cluster+"timeZone: Mars")},
		`^base/cluster.yaml:5:.*"sok"`:           {"base/cluster.yaml": doc(KindCluster, "base", cluster+"nodeGroupDefaults: {rollout: {sok: 1m}}")},
		`^base/cluster.yaml:5:.*is not followed`: {"base/cluster.yaml": doc(KindCluster, "base", cluster+"include: [../more]")},
		`^dev/web.yaml:4:.*finds no included`:    {"dev/web.yaml": patch(KindNodeGroup, "wbe", "size: {max: 20}")},
		`only one Cluster.*metadata.merge`:       {"dev/cluster.yaml": doc(KindCluster, "dev", cluster+"include: [../base]")},
	} {
		assert.Regexp(t, want, onlyFault(t, fleetWith(files), "dev"))
	}
}

func TestAClusterThatMergesAndIncludesNothingIsAFault(t *testing.T) {
	bare := "{apiVersion: " + APIVersion + ", kind: Cluster, metadata: {name: dev, merge: true}}"
	assert.Contains(t, faultsOf(t, oneFile(bare), ".").Error(), "finds no included Cluster")
}

func TestAYearlyWindowKeepsItsDates(t *testing.T) {
	for window, days := range map[string]map[string]bool{
		freeze: {"2025-12-24": false, "2026-12-19": false, "2026-12-20": true, "2031-01-04": true, "2031-01-05": false, "2040-12-31": true},
		"{start: 2027-02-01, end: 2027-02-28, repeat: yearly}": {"2028-02-28": true, "2028-02-29": false},
		"{start: 2028-02-29, end: 2028-02-29, repeat: yearly}": {"2029-02-28": false, "2029-03-01": true, "2032-02-29": true, "2032-03-01": false},
	} {
		disruption := mustLoad(t, oneFile(doc(KindCluster, "c", "platform: generic, disruption: {deny: ["+window+"]}")), ".").Cluster.Spec.Disruption
		for day, denied := range days {
			noon, err := time.Parse(time.DateTime, day+" 12:00:00")
			require.NoError(t, err)
			assert.Equal(t, denied, !disruption.Schedule().Contains(noon), "%s on %s", window, day)
		}
	}
	assert.Contains(t, onlyFault(t, oneFile(doc(KindCluster, "c", "platform: generic, disruption: {deny: [{start: 2026-01-01, end: 2027-01-01, repeat: yearly}]}")), "."), "longer than its yearly period")
}

func TestFindingTheClustersOfARepository(t *testing.T) {
	fleet := FindFleet(fleetWith(map[string]string{
		"prod/eu/core/cluster.yaml": patch(KindCluster, "eu", "include: [/base]"),
		"prod/us/cluster.yaml":      eksCluster,
		"attic/old.yaml":            doc(KindNodeLifecycle, "old", "expireAfter: 30d"),
		"test/cluster.yaml":         "a: [",
	}), ".")
	assert.Equal(t, []string{"dev", "prod/eu", "prod/us"}, fleet.Sources)
	assert.Regexp(t, `^attic/old.yaml.*no cluster uses it[^\n]*$`, fleet.Warnings.Error())
	assert.Regexp(t, `^test/cluster.yaml[^\n]*$`, fleet.Faults.Error())

	assert.Nil(t, FindFleet(folder(map[string]string{"a/a.yaml": eksCluster, "a/b.yaml": ownCluster}), "."), "two in one folder")
	assert.Nil(t, FindFleet(folder(map[string]string{"a/a.yaml": eksCluster, "b.yaml": doc(KindNodeLifecycle, "b", "x: 1")}), "."), "one source")
}
