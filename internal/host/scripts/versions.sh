# What a node runs, and what an upgrade would meet there. It follows etcd.sh. Nothing here writes.

# own_api PATH asks this node's API server, and no other behind the same balancer.
own_api() { kubectl --kubeconfig "$kubernetes/admin.conf" --server "https://$(api_address)" --request-timeout 10s get --raw "$1"; }

expiry() { openssl x509 -noout -enddate 2>/dev/null | cut -d= -f2; }

read_control_plane() {
  [ -f "$manifests/kube-apiserver.yaml" ] || return 0
  need curl openssl
  if api_ready; then say api-ready; fi
  say api-version "$(api_get /version | tr -d ' \n')"
  read_etcd
  pki=$(dirname "$(api_certificate)")
  for file in "$pki"/*.crt "$pki"/etcd/*.crt; do
    [ ! -f "$file" ] || say expiry "${file#"$pki"/}" "$(expiry <"$file")"
  done
  for name in admin.conf controller-manager.conf scheduler.conf; do
    say expiry "$name" "$(sed -n 's/^ *client-certificate-data: *//p' "$kubernetes/$name" 2>/dev/null | head -n 1 | base64 -d 2>/dev/null | expiry)"
  done
}

# patched TARGET TEXT reports whether a patch for that component has the text.
patched() { [ -n "$patches" ] && grep -q -s -F -e "$2" "$root$patches/$1"*; }

# edits_in_diff prints a component and a flag for each that differs, or "manifest" for any other line. Values may be secret.
edits_in_diff() {
  awk '
    /^--- / { part = $2; sub(/.*\//, "", part); sub(/\.yaml.*/, "", part); next }
    /^\+\+\+ / || /^.[ \t]*(#.*|creationTimestamp: null)?$/ { next }
    /^[-+]/ { line = substr($0, 2); sub(/^ */, "", line); count[part " " line] += /^-/ ? 1 : -1 }
    END {
      for (key in count) {
        if (count[key] == 0) continue
        split(key, words, " ")
        if (words[3] ~ /^--/) { sub(/=.*/, "", words[3]); print words[1], substr(words[3], 3) }
        else if (count[key] > 0) print words[1], "manifest"
      }
    }' | sort -u
}

# etcd_settings prints NAME=VALUE for each under etcd in kubeadm-config, which is given as JSON.
etcd_settings() {
  awk '{ gsub(/\\n/, "\n"); print }' | tr -d "\\\\\"'" | awk '
    /^[^ ]/ { inside = /(^|:)etcd:$/ }
    !inside { next }
    $2 == "name:" { name = $3; next }
    $1 == "value:" { print name "=" $2; next }
    NF == 2 { sub(/:$/, "", $1); print $1 "=" $2 }'
}

# kubeadm shows no difference for etcd, so its flags are held against kubeadm-config and those that kubeadm sets by itself.
etcd_edits() {
  own='(initial-)?advertise-.*|initial-cluster(-state)?|listen-(client|peer)-urls|(peer-)?(cert-file|key-file|client-cert-auth|trusted-ca-file)'
  own="$own|name|snapshot-count|feature-gates|experimental-initial-corrupt-check|(experimental-)?watch-progress-notify-interval"
  settings=$(say "$1" | etcd_settings)
  data=$(say "$settings" | sed -n 's/^dataDir=//p')
  data=${data:-/var/lib/etcd}
  pod=$(tr -d "\"'\r" <"$manifests/etcd.yaml")
  {
    # With another folder, the member would start on old data or on none.
    say "$pod" | sed -n 's/^[ -]*path: *//p' | grep -q -x -F -e "$data" || patched etcd hostPath || say data-dir
    say "$pod" | grep -v -E -e '--listen-metrics-urls=http://(127\.0\.0\.1|\[::1\]):2381$' | sed -n 's/^ *- *--//p' | while read -r flag; do
      name=${flag%%=*}
      if [ "$flag" = "data-dir=$data" ] || say "$settings" | grep -q -x -F -e "$flag"; then continue; fi
      if say "$settings" | grep -q -e "^$name=" || ! say "$name" | grep -q -x -E -e "$own"; then say "$name"; fi
    done
  } | sort -u | sed 's/^/etcd /'
}

read_static_pod_edits() {
  stored=$(own_api /api/v1/namespaces/kube-system/configmaps/kubeadm-config 2>&1) || { say upgrade-problem "$(say "$stored" | tail -n 1)" && return; }
  diff=$(timeout 30 kubeadm upgrade diff --context-lines 0 2>&1) || { say upgrade-problem "kubeadm upgrade diff: $(say "$diff" | tail -n 2 | tr '\n' ' ')" && return; }
  # Another kubeadm lays out the same settings in its own way.
  case $(grep -h 'image:.*kube-apiserver' "$manifests/kube-apiserver.yaml") in
    *":$(kubeadm version --output short | cut -d. -f1,2)."*) laid_out=alike ;;
    *) laid_out=otherwise ;;
  esac
  {
    say "$diff" | edits_in_diff
    [ ! -f "$manifests/etcd.yaml" ] || etcd_edits "$stored"
  } | while read -r part name; do
    if [ "$name" = manifest ]; then
      [ "$laid_out" = otherwise ] || patched "$part" '' || say edit "$part.$name"
    else
      patched "$part" "--$name" || say edit "$part.$name"
    fi
  done
}

# read_upgrade PATCHES METRIC
read_upgrade() {
  patches=$1
  have kubeadm || { say upgrade-problem "it lacks kubeadm" && return; }
  [ -z "$patches" ] || [ -d "$root$patches" ] || say upgrade-problem "it lacks the folder $patches"
  # Only the headers of a static pod's URL can be secret.
  patched kubeletconfiguration '' ||
    say kubelet-config "$(awk '/^[^ #-]/ { secret = /^staticPodURL/ } !secret' "$root/var/lib/kubelet/config.yaml" | base64 | tr -d '\n')"
  [ -f "$manifests/kube-apiserver.yaml" ] || return 0
  have kubectl || { say upgrade-problem "it lacks kubectl" && return; }
  { own_api /metrics 2>/dev/null || say unread; } | sed -n "s/^$2{/deprecated &/p; s/^unread\$/upgrade-problem its API server's metrics cannot be read/p"
  read_static_pod_edits
}
