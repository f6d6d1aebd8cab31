#!/bin/sh
# The first process of a host, once that has its own root. A reboot ends every other process, as systemd's does, and keeps the disk.

# Anywhere else, signalling every process would reach the machine's own.
[ $$ = 1 ] || exit 1

start() {
	/usr/sbin/sshd -E /var/log/sshd.log || exit
	[ ! -e /etc/containerd ] || containerd >>/var/log/containerd.log 2>&1 &
	touch /run/booted
}

shut_down() {
	kill -TERM -1
	for _ in 1 2 3 4 5; do
		sleep 1
		kill -0 -1 2>/dev/null || break
	done
	kill -KILL -1 2>/dev/null
	sleep 2
	awk '$2 ~ "^/run/(containerd|netns)/" { print $2 }' /proc/mounts | sort -r | xargs -r umount --lazy
	rm -rf /run/containerd /run/netns/* /run/*.pid /run/reboot-required /run/rebooting
	cat /proc/sys/kernel/random/uuid >/run/boot_id
}

start
while sleep 0.5; do
	if [ -e /run/rebooting ]; then
		shut_down
		start
	elif [ -e /run/kubelet.wanted ]; then
		systemctl run kubelet >>/var/log/kubelet.log 2>&1
	fi
done
