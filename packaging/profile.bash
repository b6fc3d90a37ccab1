# Completion of profile(1) for bash, on top of bash-completion.
# shellcheck shell=bash disable=SC2207 # Words are split on purpose.

_profile_options() {
	local selectors='-p --pid -L --tid --comm --cgroup --container --unit --pod'
	local target="$selectors --children -C --cpu -I --include-idle --user"
	local sampling='-d --duration -F --frequency -e --event -c --count --off-cpu --wall
		--min-block --wakers --unwind --max-depth --stack-storage-size --engine'
	local symbols='--debug-dir --debuginfod --cache-dir --cache-size --no-cache'
	local recording="$target $sampling $symbols --stats"
	local sides='-U --user-stacks-only -K --kernel-stacks-only --frames'
	local view="$sides --by --focus --ignore --no-inline --no-demangle --top"
	local output='-o --output --format -f --folded -a --annotations --delimited --lines --metric'

	echo -q --quiet -v --verbose -h --help -V --version
	case $1 in
	record) echo "$recording $view $output --events --timeline" ;;
	report) echo "$selectors $view $output --since --until" ;;
	diff)
		echo "$selectors $view $output --since --until"
		echo --before --after --normalize --fail-above
		;;
	top) echo "$recording $view --interval" ;;
	daemon)
		echo "$recording $sides --timeline --interval --dir --keep --max-size"
		echo --push --label --service-by --header-file --listen
		;;
	doctor) echo "$symbols -p --pid" ;;
	cache) echo --cache-dir ;;
	esac
}

_profile_offer() {
	COMPREPLY+=($(compgen -W "$*" -- "$cur"))
}

# Completes the last of a list of ids, from the folders given.
_profile_ids() {
	COMPREPLY=($(compgen -P "${cur%"${cur##*,}"}" -W "${*##*/}" -- "${cur##*,}"))
}

_profile_events() {
	local tracepoints=/sys/kernel/tracing/available_events

	if [[ $cur != tracepoint:* ]]; then
		_profile_offer cpu-clock page-faults major-faults context-switches cpu-migrations \
			cycles instructions cache-misses branch-misses tracepoint: uprobe:
	elif [[ -r $tracepoints ]]; then
		_profile_offer "$(sed 's/^/tracepoint:/' $tracepoints)"
	fi
	[[ ${COMPREPLY-} != *: ]] || compopt -o nospace
	__ltrim_colon_completions "$cur"
}

# Fails if the option takes no value.
_profile_value() {
	case $2 in
	-p | --pid) _profile_ids /proc/[0-9]* ;;
	-L | --tid) _profile_ids /proc/[0-9]*/task/* ;;
	--comm) _pnames ;;
	--user) COMPREPLY=($(compgen -u -- "$cur")) ;;
	-e | --event) _profile_events ;;
	--unwind) _profile_offer auto fp ;;
	--engine) _profile_offer auto bpf perf ;;
	--service-by) _profile_offer unit container ;;
	--frames) _profile_offer mixed script all native ;;
	--by) _profile_offer comm pid tid process cgroup container unit pod ;;
	--normalize) _profile_offer auto none duration total ;;
	--format)
		_profile_offer summary folded html svg json
		[[ $1 == diff ]] || _profile_offer stacks pprof
		;;
	--cgroup)
		cur=${cur:-/sys/fs/cgroup/}
		_filedir -d
		;;
	--dir | --debug-dir | --cache-dir) _filedir -d ;;
	-o | --output | --stats | --events | --header-file) _filedir ;;
	-[CdFc] | --cpu | --duration | --frequency | --count | --min-block | --max-depth) ;;
	--stack-storage-size | --cache-size | --focus | --ignore | --top | --metric | --fail-above) ;;
	--container | --unit | --pod | --before | --after) ;;
	--since | --until | --interval | --keep | --max-size | --push | --label | --listen) ;;
	*) return 1 ;;
	esac
	return 0
}

_profile() {
	local commands='record report diff top daemon doctor cache help version' command=record
	# shellcheck disable=SC2034 # _init_completion sets them all.
	local cur prev words cword split i

	_init_completion -s -n : || return
	[[ $cword -gt 1 && " $commands " == *" ${words[1]} "* ]] && command=${words[1]}

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ $command == record && ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	if _profile_value "$command" "$prev" || $split; then
		return
	elif [[ $cur == -* ]]; then
		_profile_offer "$(_profile_options "$command")"
	elif [[ $cword == 1 ]]; then
		_profile_offer "$commands"
	elif [[ $command == report || $command == diff ]]; then
		_filedir
	elif [[ $command == cache ]]; then
		_profile_offer list clear
	fi
}

complete -F _profile profile
