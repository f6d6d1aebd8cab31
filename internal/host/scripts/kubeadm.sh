# What kubeadm leaves on a node.
kubernetes=$root/etc/kubernetes
manifests=$kubernetes/manifests

# flags POD NAME prints each value of a flag in a static pod's command.
flags() {
  [ -f "$manifests/$1.yaml" ] || return 0
  tr -d "\"'\r" <"$manifests/$1.yaml" | sed -n "s/^ *- *--$2=\([^ ]*\).*/\1/p"
}

# flag POD NAME DEFAULT prints the value that counts.
flag() (
  value=$(flags "$1" "$2" | tail -n 1)
  say "${value:-$3}"
)

host_port() {
  case $1 in
    *:*) say "[$1]:$2" ;;
    *) say "$1:$2" ;;
  esac
}

api_address() { host_port "$(flag kube-apiserver advertise-address '')" "$(flag kube-apiserver secure-port 6443)"; }
api_certificate() { say "$root$(flag kube-apiserver tls-cert-file /etc/kubernetes/pki/apiserver.crt)"; }
api_key() { say "$root$(flag kube-apiserver tls-private-key-file /etc/kubernetes/pki/apiserver.key)"; }
ca_certificate() { say "$(dirname "$(api_certificate)")/ca.crt"; }
ca_key() { say "$(dirname "$(api_certificate)")/ca.key"; }

# certificates prints each certificate of its input on one line, and nothing else that the input holds.
certificates() {
  awk '{ sub(/\r$/, "") }
    /^-----END CERTIFICATE-----/ && inside { print text; inside = 0 }
    inside { text = text $0 }
    /^-----BEGIN CERTIFICATE-----/ { inside = 1; text = "" }'
}

# served_certificate HOST:PORT NAME prints nothing unless a handshake gets that far.
served_certificate() {
  timeout 4 openssl s_client -connect "$1" ${2:+-servername "$2"} </dev/null 2>/dev/null | certificates | head -n 1
}

fetch() { curl -q --silent --show-error --globoff --noproxy '*' --max-time 4 "$@"; }

# api_get PATH is for what anyone may ask. The API server's own client certificate serves where anonymous requests are off.
api_get() (
  client=$(dirname "$(api_certificate)")/apiserver-kubelet-client
  set -- --fail --cacert "$(ca_certificate)" "https://$(api_address)$1"
  answer=$(fetch --write-out ' %{http_code}' "$@" 2>/dev/null) && say "${answer% *}" && exit
  case ${answer##* } in
    401 | 403) fetch --cert "$client.crt" --key "$client.key" "$@" 2>/dev/null ;;
    *) exit 1 ;;
  esac
)

api_ready() { api_get /readyz >/dev/null; }
