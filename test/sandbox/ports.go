package sandbox

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// Ports come from below the ephemeral range, where no outgoing connection can take one while its server is down.
const (
	firstPort = 12000
	portCount = 18000
)

type ports struct{ etcd, etcdPeer, apiServer int }

func freePorts() (ports, error) {
	var found []int
	for range 100 {
		port := firstPort + rand.IntN(portCount)
		listener, err := net.Listen("tcp", address(port))
		if err != nil {
			continue
		}
		defer listener.Close()
		found = append(found, port)
		if len(found) == 3 {
			return ports{etcd: found[0], etcdPeer: found[1], apiServer: found[2]}, nil
		}
	}
	return ports{}, errors.New("finding free ports on " + loopback)
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
