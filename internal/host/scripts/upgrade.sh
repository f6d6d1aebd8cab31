# The steps of an upgrade, to $version. Each is a run of maintenance.sh, so a command that fails ends it. It follows etcd.sh.
# $install is a script of the source's, or empty for packages. $patches is a folder for kubeadm, or empty.

refuse() {
  say "$*" >&2
  exit 1
}

version_of() {
  case $1 in
    kubeadm) kubeadm version --output short ;;
    kubelet) kubelet --version | cut -d' ' -f2 ;;
  esac 2>/dev/null | sed 's/^v//; s/[-+].*//'
}

# Each minor version has a repository of its own, also on a mirror.
switch_repository() {
  for file in "$root"/etc/apt/sources.list "$root"/etc/apt/sources.list.d/* "$root"/etc/yum.repos.d/*; do
    if grep -q -s 'stable:/v1\.[0-9]' "$file"; then sed -i --follow-symlinks "s|\(stable:/v\)1\.[0-9]*|\1${version%.*}|g" "$file"; fi
  done
}

apt_get() { DEBIAN_FRONTEND=noninteractive apt-get --yes -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold "$@"; }

# package NAME [download] installs it again if it must: a kubelet that was put back is not the one that its package says.
package() {
  if have apt-get; then
    held=$(apt-mark showhold "$1")
    apt_get install ${2:+--download-only} --reinstall --allow-downgrades --allow-change-held-packages "$1=$version-*" || return
    [ -z "$held" ] || apt-mark hold "$1"
  elif have dnf; then
    if rpm --quiet --query "$1-$version"; then verb=reinstall; else verb=install; fi
    dnf --assumeyes --setopt=disable_excludes=kubernetes "$verb" ${2:+--downloadonly} "$1-$version"
  else
    say "it has neither apt nor dnf; set spec.kubernetes.install.script" >&2
    return 1
  fi
}

install_component() {
  [ "$(version_of "$1")" != "$version" ] || return 0
  if [ -z "$install" ]; then
    package "$1" || return
  else
    printf '%s\n' "$install" >"$state/install.sh" && chmod 700 "$state/install.sh" || return
    case $install in '#!'*) shell= ;; *) shell="sh -e" ;; esac
    NODETIDE_COMPONENT=$1 NODETIDE_VERSION=$version $shell "$state/install.sh" "$1" "$version" || return
  fi
  hash -r
  [ "$(version_of "$1")" = "$version" ] && return
  say "$(command -v "$1") is still at $(version_of "$1"), and not $version" >&2
  return 1
}

upgrade_fetch() {
  if [ -z "$install" ]; then
    switch_repository
    # Another repository may be out of order. If ours is, the download fails.
    if have apt-get; then apt_get update || true; fi
    package kubelet download
  fi
  install_component kubeadm
}

# upgrade_snapshot keeps the last three, each with the static pods of its time.
upgrade_snapshot() {
  umask 077
  saved=$root$file folder=$(dirname "$root$file")
  mkdir -p "$folder"
  trap 'rm -rf "$folder/trial" "$saved.new" "$saved.new.part"' EXIT
  etcdctl_at "$(etcd_url)" snapshot save "$saved.new"
  # Before 3.6 an image may have only etcdctl, which can do the same.
  tool=$(etcd_tool etcdutl || etcd_tool etcdctl)
  rm -rf "$folder/trial"
  "$tool" snapshot restore "$saved.new" --data-dir "$folder/trial" || refuse "the snapshot cannot be restored"
  tar -C "$kubernetes" -cf "${saved%.db}.manifests.tar" manifests
  mv "$saved.new" "$saved"
  sync "$folder"
  printf '%s\n' "$folder"/*.db | sort -r | tail -n +4 | while IFS= read -r old; do rm -f "$old" "${old%.db}.manifests.tar"; done
}

# kubeadm_upgrade tries again after two faults of the preflight, by which time nothing has changed.
# Its Job gets 15 seconds, which a busy cluster can miss. And it cannot check a CoreDNS that the cluster does not have.
kubeadm_upgrade() {
  for _ in 1 2 3 4; do
    status=0
    output=$(kubeadm upgrade "$@" ${patches:+--patches "$patches"} 2>&1) || status=$?
    say "$output"
    case $output in
      *"[ERROR CreateJob]"*) ;;
      *"[ERROR CoreDNS"*"start version '' not supported"*) set -- "$@" --ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration ;;
      *) break ;;
    esac
  done
  return "$status"
}

etcd_manifest() { cat "$manifests/etcd.yaml" 2>/dev/null || true; }

# upgrade_control restarts the API server whenever kubeadm has given etcd another manifest, or its old one back.
# etcd's port is no sign, since that stays open for many seconds after it has stopped answering.
upgrade_control() {
  install_component kubeadm
  before=$(etcd_manifest)
  kubeadm_upgrade "$@" &
  while kill -0 $! 2>/dev/null; do
    sleep 1
    now=$(etcd_manifest)
    if [ -n "$now" ] && [ "$now" != "$before" ]; then
      before=$now
      restart_api_server >/dev/null
    fi
  done
  wait $!
}

upgrade_apply() { upgrade_control apply "v$version" --yes; }
upgrade_node() { upgrade_control node; }

# kubelet_lasts requires one process to be healthy several times in a row. One that cannot start is restarted without end.
kubelet_lasts() {
  port=$(sed -n 's/^healthzPort: *\([0-9]*\).*/\1/p' "$root/var/lib/kubelet/config.yaml")
  deadline=$(($(date +%s) + patience)) last='' streak=0
  while [ "$streak" -lt 5 ]; do
    [ "$(date +%s)" -le "$deadline" ] || return 1
    sleep 1
    pid=$(pids_of kubelet | head -n 1) streak=$((streak + 1))
    [ -n "$pid" ] && [ "$pid" = "$last" ] || streak=0
    [ "$port" = 0 ] || fetch --fail --output /dev/null "http://127.0.0.1:${port:-10248}/healthz" 2>/dev/null || streak=0
    last=$pid
  done
}

restart_kubelet() { systemctl daemon-reload && systemctl restart kubelet && kubelet_lasts; }

# A control node has had its turn with kubeadm already.
change_kubelet() {
  { [ -f "$manifests/kube-apiserver.yaml" ] || { install_component kubeadm && kubeadm_upgrade node; }; } && install_component kubelet && restart_kubelet
}

# The old package is in a repository that is no longer set up, so the program itself is kept. A run that was cut short has left its copy.
upgrade_kubelet() {
  kept=$state/kubelet-before-$version program=$(readlink -f "$(command -v kubelet)") settings=$root/var/lib/kubelet
  if [ ! -d "$kept" ]; then
    rm -rf "$state"/kubelet-before-*
    mkdir "$kept.new"
    cp -p "$program" "$kept.new/kubelet"
    cp -p "$settings/config.yaml" "$settings/kubeadm-flags.env" "$kept.new"
    mv "$kept.new" "$kept"
  fi
  if change_kubelet; then
    rm -rf "$kept"
    return
  fi
  journalctl --unit kubelet --lines 15 --no-pager 2>/dev/null || true
  cp -p "$kept/kubelet" "$program.nodetide"
  mv -f "$program.nodetide" "$program"
  cp -p "$kept/config.yaml" "$kept/kubeadm-flags.env" "$settings"
  restart_kubelet || refuse "kubelet $version failed, and so did putting the old one back from $kept"
  rm -rf "$kept"
  refuse "kubelet $version failed, and the old one is back"
}
