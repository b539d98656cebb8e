#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. If a step fails it exits, and the kernel's panic ends qemu.
set -eu

/bin/busybox --install -s /bin
mkdir -p /dev /proc /host /disk /merged
mount -t devtmpfs dev /dev
mount -t proc proc /proc
while read -r module; do
    insmod "/modules/$module"
done </modules/order

mke2fs -b 4096 -i 65536 /dev/vda >/dev/null
mount -t ext4 /dev/vda /disk
mkswap /dev/vdb >/dev/null
swapon /dev/vdb
ip link set lo up

mkdir /disk/changes /disk/work
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
mount -t overlay -o lowerdir=/host,upperdir=/disk/changes,workdir=/disk/work root /merged
mount -t proc proc /merged/proc
mount -t sysfs sys /merged/sys
mount -t cgroup2 cgroup /merged/sys/fs/cgroup
mount -t devtmpfs dev /merged/dev
mkdir /dev/pts /dev/shm
mount -t devpts -o ptmxmode=666 pts /merged/dev/pts
mount -t tmpfs shm /merged/dev/shm
mount -t tmpfs run /merged/run
ln -s /proc/self/fd /dev/fd
echo '+cpu +memory' >/merged/sys/fs/cgroup/cgroup.subtree_control
cp /command /merged/run/command

stty -F /dev/ttyS1 -opost
status=0
chroot /merged /bin/bash /run/command </dev/null >/dev/ttyS1 2>&1 || status=$?
printf %s "$status" >/dev/ttyS2
# Changing a port's settings waits for its output to drain.
stty -F /dev/ttyS1 opost
poweroff -f
