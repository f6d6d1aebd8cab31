# take_lock takes it on descriptor 9, or says that it is busy.
take_lock() {
  { mkdir -p "$state" && chmod 700 "$state" && touch "$state/lock"; } || refuse "$state cannot be written"
  exec 9<"$state/lock"
  # A reader holds the lock for an instant.
  tries=0
  until flock -n 9; do
    tries=$((tries + 1))
    if [ "$tries" -gt 10 ]; then
      say outcome busy
      return 1
    fi
    sleep 0.1
  done
}

# launch SCRIPT runs an edit in a session of its own, where it holds the lock and outlives this one.
launch() {
  need setsid
  take_lock || return 0
  if [ "$(cut -d ' ' -f 1 "$state/failure" 2>/dev/null | head -n 1)" -gt 1 ] 2>/dev/null; then
    refuse "$state/failure was written by a newer release of nodetide; upgrade this one"
  fi
  rm -f "$state/outcome"
  printf '%s' "$1" >"$state/edit.sh" || refuse "$state cannot be written"
  setsid sh "$state/edit.sh" </dev/null >"$state/edit.log" 2>&1 &
  wait "$!"
  if [ -s "$state/outcome" ]; then
    say outcome "$(cat "$state/outcome")"
  else
    say outcome died "$(tail -n 1 "$state/edit.log")"
  fi
}
