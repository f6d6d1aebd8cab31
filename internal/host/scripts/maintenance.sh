# Scripts of the source's, and reboots. Each run has a record, "1 ID TRY STATUS", whose status is - until it has ended.
runs=$state/maintenance

boot_id() { cat "$root/proc/sys/kernel/random/boot_id"; }

# note FILE WORD... replaces a record at once, and so that it outlasts a reboot.
note() {
  file=$1
  shift
  say 1 "$@" >"$file.new" && sync "$file.new" && mv -f "$file.new" "$file" && sync "$runs"
}

# read_maintenance FILE... reads the runs first, so that the files are seen as a run that has ended left them.
read_maintenance() {
  for record in "$runs"/*.record; do
    [ -f "$record" ] || continue
    name=$(basename "$record" .record) line=$(head -n 1 "$record")
    say run "$name" "$line"
    [ "${line##* }" = 0 ] || say output "$name" "$(tail -n 30 "$runs/$name.log" 2>/dev/null | tail -c 2000 | base64 | tr -d '\n')"
  done
  for record in "$runs"/*.revision; do
    [ ! -f "$record" ] || say revision "$(basename "$record" .revision)" "$(head -n 1 "$record")"
  done
  for file; do
    [ ! -e "$root$file" ] || say exists "$file"
  done
  say boot "$(boot_id)" "$(cut -d . -f 1 "$root/proc/uptime")"
}

# start_run NAME ID TRY SECONDS TEXT NODE leaves the script running in a session of its own, under the lock.
start_run() {
  need setsid timeout
  take_lock || return 0
  mkdir -p "$runs" || refuse "$runs cannot be written"
  case $(cat "$runs/$1.record" 2>/dev/null) in
    "1 $2 $3 "*)
      say outcome "done"
      return
      ;;
  esac
  { printf '%s\n' "$5" >"$runs/$1.sh" && chmod 700 "$runs/$1.sh" && note "$runs/$1.record" "$2" "$3" -; } || refuse "$runs cannot be written"
  # What the script leaves running must not inherit the lock.
  # shellcheck disable=SC2016 # The inner shell expands these.
  NODETIDE_NODE=$6 setsid sh -c '
    cd /
    case $(head -c 2 "$1.sh") in "#!") shell= ;; *) shell="sh -e" ;; esac
    began=$(date +%s)
    timeout -k 10 "$3" $shell "$1.sh" 9<&-
    status=$?
    [ "$status" = 0 ] || [ $(($(date +%s) - began)) -lt "$3" ] || [ "$status" -lt 124 ] || status=124
    echo "1 $2 $status" >"$1.record.new" && sync "$1.record.new" && mv -f "$1.record.new" "$1.record" && sync "${1%/*}"
  ' run "$runs/$1" "$2 $3" "$4" </dev/null >"$runs/$1.log" 2>&1 &
  say outcome "done"
}

# start_reboot NAME BOOT_ID TRY waits a moment, so that this answer gets out.
start_reboot() {
  if [ "$(boot_id)" = "$2" ]; then
    start_run "$1" "$2" "$3" 600 'sleep 1; systemctl reboot || reboot' ''
  else
    say outcome stale "it has rebooted already"
  fi
}

note_revision() {
  { mkdir -p "$runs" && note "$runs/$1.revision" "$2"; } || refuse "$runs cannot be written"
  say outcome "done"
}
