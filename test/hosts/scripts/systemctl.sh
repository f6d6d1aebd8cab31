#!/bin/sh
# Stands in for systemd, for the kubelet, nginx and a reboot. A host's first process calls "run kubelet" while that is wanted.

verb= unit=
for word; do
	case $word in
	-*) ;;
	*) if [ -z "$verb" ]; then verb=$word; else unit=${word%.service}; fi ;;
	esac
done

pid() { cat "/run/$unit.pid" 2>/dev/null; }
running() { kill -0 "$(pid)" 2>/dev/null; }
stop() {
	old=$(pid) && kill "$old" 2>/dev/null
	while kill -0 "$old" 2>/dev/null; do sleep 0.1; done
}

case "$verb $unit" in
"run kubelet")
	set -a
	[ ! -e /etc/default/kubelet ] || . /etc/default/kubelet
	. /var/lib/kubelet/kubeadm-flags.env
	echo $$ >/run/kubelet.pid
	exec kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
		--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
	;;
"stop kubelet") rm -f /run/kubelet.wanted && stop ;;
"start kubelet" | "restart kubelet")
	[ "$verb" = start ] || stop
	before=$(pid)
	touch /run/kubelet.wanted
	until running || [ "$(pid)" != "$before" ]; do sleep 0.1; done
	;;
"reboot ") touch /run/rebooting && unit=kubelet && stop ;;
"stop nginx") stop ;;
"start nginx") running || nginx ;;
"restart nginx") stop && nginx ;;
"reload nginx") nginx -s reload ;;
"is-active "* | "status "*) running || exit 3 ;;
"daemon-reload " | "enable nginx" | "enable kubelet") ;;
*)
	echo "systemctl $*: a test host has no such command" >&2
	exit 1
	;;
esac
