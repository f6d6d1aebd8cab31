package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/nodetide/nodetide/internal/model/world"
)

// memberList and endpointStatus are as much of etcdctl's JSON as we use.
type memberList struct {
	Members []struct {
		ID         uint64   `json:"ID"`
		Name       string   `json:"name"`
		PeerURLs   []string `json:"peerURLs"`
		ClientURLs []string `json:"clientURLs"`
		IsLearner  bool     `json:"isLearner"`
	} `json:"members"`
}

type endpointStatus struct {
	Status struct {
		Header struct {
			Member uint64 `json:"member_id"`
		} `json:"header"`
		Version string   `json:"version"`
		Leader  uint64   `json:"leader"`
		Errors  []string `json:"errors"`
	} `json:"Status"`
}

func parseEtcd(found answer) world.Etcd {
	if found.has("etcd-problem") {
		return world.Etcd{Read: world.Failed(errors.New(brief(found.one("etcd-problem"))))}
	}
	if !found.has("etcd-members") {
		return world.Etcd{Read: world.NotThere()}
	}
	var list memberList
	var statuses []endpointStatus
	if err := errors.Join(json.Unmarshal([]byte(found.one("etcd-members")), &list), json.Unmarshal([]byte(found.one("etcd-status")), &statuses)); err != nil {
		return world.Etcd{Read: world.Failed(fmt.Errorf("reading what etcdctl printed: %s", brief(err.Error())))}
	}
	etcd := world.Etcd{Read: world.Observed()}
	for _, listed := range list.Members {
		member := world.EtcdMember{ID: strconv.FormatUint(listed.ID, 16), Name: listed.Name, Learner: listed.IsLearner}
		for _, peer := range listed.PeerURLs {
			if address, err := url.Parse(peer); err == nil {
				member.Host = canonical(address.Hostname())
			}
		}
		for _, client := range listed.ClientURLs {
			member.ClientURL = client
		}
		for _, endpoint := range statuses {
			if status := endpoint.Status; status.Header.Member == listed.ID {
				member.Version, member.Leader, member.Healthy = status.Version, status.Leader == listed.ID, status.Leader != 0 && len(status.Errors) == 0
			}
		}
		etcd.Members = append(etcd.Members, member)
	}
	return etcd
}
