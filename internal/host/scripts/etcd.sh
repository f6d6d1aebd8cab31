# The etcd of a control node, through the tools that come with it. It follows kubeadm.sh and tuning.sh.

etcd_flag() { say "$root$(flag etcd "$1" "$2")"; }
etcd_key() { etcd_flag key-file /etc/kubernetes/pki/etcd/server.key; }

# etcd_tool NAME prints where that is: in etcd's own image, or else on the machine.
# Any pod can name a process etcd, but only the static one has its key.
etcd_tool() {
  for pid in $(pids_of etcd); do
    # shellcheck disable=SC3013 # Every shell in use has -ef.
    if [ "$proc/$pid/root$(etcd_key)" -ef "$(etcd_key)" ] && [ -x "$proc/$pid/root/usr/local/bin/$1" ]; then
      say "$proc/$pid/root/usr/local/bin/$1"
      return
    fi
  done
  command -v "$1"
}

# etcdctl_at URL ARGUMENT...
etcdctl_at() (
  url=$1 tool=$(etcd_tool etcdctl || true)
  shift
  if [ -z "$tool" ]; then
    say "etcd does not run there, or its image has no etcdctl" >&2
    exit 1
  fi
  exec "$tool" --endpoints "$url" --cacert "$(etcd_flag trusted-ca-file /etc/kubernetes/pki/etcd/ca.crt)" \
    --cert "$(etcd_flag cert-file /etc/kubernetes/pki/etcd/server.crt)" --key "$(etcd_key)" "$@"
)

etcd_url() { flag etcd advertise-client-urls https://127.0.0.1:2379 | cut -d, -f1; }

read_etcd() {
  [ -f "$manifests/etcd.yaml" ] || return 0
  if ! members=$(etcdctl_at "$(etcd_url)" member list --write-out json --command-timeout 4s 2>&1); then
    say etcd-problem "$(say "$members" | tail -n 1)"
    return
  fi
  say etcd-members "$(say "$members" | grep '^{"header"')"
  # It fails if one member does not answer, and still prints the others.
  say etcd-status "$(etcdctl_at "$(etcd_url)" endpoint status --cluster --write-out json --command-timeout 3s 2>/dev/null)"
}

# An API server without its etcd still answers pings, so kubelets stay with it until they are NotReady.
# restart_api_server sends them to another, without the minute that it would give its watches. The kubelet starts it again.
# The controller manager goes too: one that kept the lead would reconnect so late that it took every node for silent.
restart_api_server() {
  old="$(pids_of kube-controller-manager) $(pids_of kube-apiserver)"
  for pid in $old; do kill "$pid" || true; done
  for pid in $old; do
    for _ in 1 2 3; do
      kill -0 "$pid" 2>/dev/null || continue 2
      sleep 1
    done
    kill -KILL "$pid" 2>/dev/null || true
  done
  say outcome "done"
}

# remove_member ID LEADER_URL SUCCESSOR. etcd itself refuses a removal that would cost its quorum.
remove_member() {
  if [ -n "$2" ] && ! answer=$(etcdctl_at "$2" move-leader "$3" 2>&1); then
    case $answer in
      *"no leader endpoint"* | *"not leader"*) ;;
      *)
        say outcome later "$(say "$answer" | tail -n 1)"
        return
        ;;
    esac
  fi
  answer=$(etcdctl_at "$(etcd_url)" member remove "$1" 2>&1) && answer="member not found"
  case $answer in
    *"member not found"*) say outcome "done" ;;
    *) say outcome later "$(say "$answer" | tail -n 1)" ;;
  esac
}
