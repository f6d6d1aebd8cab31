# The first process of a host. It has the machine's programs, under a layer that takes its writes.
set -eu

hostname "$NAME"
mount --bind "$ROOT" "$ROOT"
cd "$ROOT"
mkdir -p usr proc sys dev run/sshd run/lock tmp opt var/log/nginx var/lib/nginx var/tmp machine ../usr ../usr.work
chmod 1777 tmp var/tmp
ln -s /run var/run
for folder in bin sbin lib lib64; do
	ln -s "usr/$folder" "$folder"
done
mount -t overlay -o "lowerdir=/usr,upperdir=$ROOT/../usr,workdir=$ROOT/../usr.work" usr usr
mount -t tmpfs -o mode=755 local usr/local
mkdir -p usr/local/bin usr/lib/modules
install "$STATE/scripts/systemctl.sh" usr/local/bin/systemctl
install "$STATE/scripts/init.sh" usr/local/bin/init
for program in "$STATE"/bin/*; do
	touch "usr/local/bin/${program##*/}"
	mount --bind -o ro "$program" "usr/local/bin/${program##*/}"
done
for file in passwd group nsswitch.conf ld.so.cache os-release alternatives protocols services nginx; do
	[ ! -e "/etc/$file" ] || cp -a "/etc/$file" etc/
done

mount --rbind /dev dev
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t tmpfs cgroups sys/fs/cgroup
for controller in $CONTROLLERS; do
	mkdir "sys/fs/cgroup/$controller"
	mount -t cgroup -o "$controller" cgroup "sys/fs/cgroup/$controller"
done

# These settings belong to the whole machine, so a host cannot write them. The kubelet is shown the values that it demands.
for area in fs kernel vm; do
	mount --bind -o ro "proc/sys/$area" "proc/sys/$area"
done
pretend() {
	echo "$2" >"run/${1##*/}"
	mount --bind "run/${1##*/}" "proc/sys/$1"
}
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend vm/overcommit_memory 1
pretend kernel/random/boot_id "$(cat /proc/sys/kernel/random/uuid)"

pivot_root . machine
cd /
umount --lazy /machine
rmdir /machine
mount --make-rshared /

exec env -i PATH="$PATH" /usr/local/bin/init
