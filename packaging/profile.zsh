#compdef profile
# Completion of profile(1) for zsh.

_profile_events() {
	local tracepoints=/sys/kernel/tracing/available_events expl

	if compset -P 'tracepoint:'; then
		[[ -r $tracepoints ]] &&
			_wanted tracepoints expl tracepoint compadd -- ${(f)"$(<$tracepoints)"}
	elif compset -P 'uprobe:*:'; then
		_message function
	elif compset -P 'uprobe:'; then
		_files
	else
		_alternative \
			'events:event:(cpu-clock page-faults major-faults context-switches cpu-migrations
				cycles instructions cache-misses branch-misses)' \
			'probes:probe:compadd -S "" tracepoint: uprobe:'
	fi
}

# Unlike _pids, which offers only those of this terminal.
_profile_processes() {
	local -a processes=(/proc/<->(N:t))

	compadd "$@" -a processes
}

_profile_threads() {
	local -a threads=(/proc/<->/task/<->(N:t))

	compadd "$@" -a threads
}

# The first word is a command or the seconds, and the words after -- are a command line.
_profile_record() {
	local dashes=${words[(i)--]}
	local -a subcommands=(
		'record:record, which is also the default'
		'report:read, merge and convert saved profiles'
		'diff:what got slower and what got faster'
		'top:a live view'
		'daemon:continuous profiling'
		'doctor:can this machine be profiled, and if not, what to do'
		'cache:the symbol cache'
		'help:the options of a command'
		'version:show the version'
	)

	if ((dashes < CURRENT)); then
		shift $dashes words
		((CURRENT -= dashes))
		_normal
	elif ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
		_describe command subcommands
	else
		_arguments -s "$@" '::seconds: '
	fi
}

_profile() {
	local command=record formats='summary folded html svg json'

	if ((CURRENT > 2)) && [[ $words[2] == (record|report|diff|top|daemon|doctor|cache) ]]; then
		command=$words[2]
		shift words
		((CURRENT--))
	fi
	[[ $command == diff ]] || formats+=' stacks pprof'

	local -a general=(
		'(-q --quiet)'{-q,--quiet}'[no progress, notices or warnings]'
		'(-v --verbose)'{-v,--verbose}'[say what is going on]'
		'(- *)'{-h,--help}'[show the help]'
		'(- *)'{-V,--version}'[show the version]'
	)
	local -a cache_dir=('--cache-dir=[the symbol cache]:folder:_directories')
	local -a symbols=(
		'*--debug-dir=[one more place with debug files]:folder:_directories'
		'--debuginfod[ask the servers in DEBUGINFOD_URLS]'
		$cache_dir
		'--cache-size=[keep the cache below this]:size, like 512M: '
		'--no-cache[neither read nor write the symbol cache]'
	)
	local -a selectors=(
		'*'{-p+,--pid=}'[these processes]:process:_sequence _profile_processes'
		'*'{-L+,--tid=}'[these threads]:thread:_sequence _profile_threads'
		'--comm=[processes whose name matches]:name:_process_names -a'
		'--cgroup=[a cgroup and those below it]:cgroup:_directories -P /sys/fs/cgroup/ -W /sys/fs/cgroup'
		'--container=[a container]:the start of its ID, or its name: '
		'--unit=[a systemd service or scope]:unit: '
		'--pod=[Kubernetes pods]:NAMESPACE/NAME or a name: '
	)
	local timeline='--timeline=-[keep when each sample was taken]::step, like 100ms: '
	local -a recording=(
		$selectors
		'--children[with -p, their descendants too]'
		'*'{-C+,--cpu=}'[these CPUs]:CPUs, like 0-3,8: '
		'(-I --include-idle)'{-I,--include-idle}'[count idle CPUs too]'
		'--user=[run the command as this user]:user:_users'

		'(-d --duration)'{-d+,--duration=}'[how long]:time, like 10, 500ms or 2m: '
		'(-F --frequency)'{-F+,--frequency=}'[samples a second on each CPU]:hertz: '
		'*'{-e+,--event=}'[what to sample]:event:_profile_events'
		'(-c --count)'{-c+,--count=}'[sample one event in so many]:events: '
		'(--wall)--off-cpu[measure blocked time]'
		'(--off-cpu)--wall[measure running and blocked time together]'
		'--min-block=[ignore shorter waits]:time, like 500us or 10ms: '
		'--wakers[after each sleep, the stack of what ended it]'
		'--unwind=[how to walk user stacks]:method:(auto fp)'
		'--max-depth=[user frames to keep]:frames: '
		'--stack-storage-size=[size of the count table in the kernel]:entries: '
		'--engine=[what takes the samples]:engine:(auto bpf perf)'

		$symbols
		'--stats=[write the figures of the run as JSON]:file:_files'
	)
	local sides='(-U --user-stacks-only -K --kernel-stacks-only)'
	local -a frames=(
		$sides{-U,--user-stacks-only}'[leave out kernel frames]'
		$sides{-K,--kernel-stacks-only}'[leave out user frames]'
		'--frames=[what stacks with script frames show]:frames:(mixed script all native)'
	)
	local -a view=(
		$frames
		'--by=[the root of each stack]:root:(comm pid tid process cgroup container unit pod)'
		'--focus=[keep only the stacks with a matching frame]:regular expression: '
		'--ignore=[drop the stacks with a matching frame]:regular expression: '
		'--no-inline[leave out inlined frames]'
		'--no-demangle[show names as the linker has them]'
		'--top=[rows in each table]:rows: '
	)
	local -a output=(
		'*'{-o+,--output=}'[write here, in the format that the ending names]:file:_files'
		"(-f --folded)--format=[the format]:format:($formats)"
		'(-f --folded --format)'{-f,--folded}'[one line for each stack]'
		'(-a --annotations)'{-a,--annotations}'[mark kernel, inlined and JIT frames]'
		'--delimited[put a - between user and kernel frames]'
		'--lines[show the file and line of each frame]'
		'--metric=[of several metrics, the one to show]:metric: '
	)
	local -a choice=(
		$selectors
		'--since=[only what came after this]:time, like 10m, 14\:30 or +2s: '
		'--until=[only what came before this]:time, like 10m, 14\:30 or +2s: '
	)
	local -a destinations=(
		'--interval=[how long each profile is]:time: '
		'--dir=[write each profile here]:folder:_directories'
		'--keep=[remove files once they are this old]:time, like 7d: '
		'--max-size=[remove the oldest files to stay within this]:size, like 1G: '
		'--push=[send each profile to this Pyroscope server]:URL: '
		'*--label=[a label for all that is pushed]:KEY=VALUE: '
		'--service-by=[what names a service]:what:(unit container)'
		'--header-file=[headers to send with each push]:file:_files'
		'--listen=[serve metrics and profiles]:ADDRESS\:PORT: '
	)

	case $command in
	record)
		_profile_record $general $recording $view $output $timeline \
			'--events=[stream every event as JSON Lines]:file:_files'
		;;
	report) _arguments -s -S $general $view $output $choice '*:profile:_files' ;;
	diff)
		_arguments -s -S $general $view $output $choice ':before:_files' '::after:_files' \
			'--before=[the time of BEFORE]:FROM..TO: ' '--after=[the time of AFTER]:FROM..TO: ' \
			'--normalize=[how to put the sides on one scale]:method:(auto none duration total)' \
			'--fail-above=[status 3 if something grew by more than this]:percent of the total: '
		;;
	top) _arguments -s $general $recording $view '--interval=[refresh this often]:time: ' ;;
	daemon) _arguments -s $general $recording $frames $timeline $destinations ;;
	doctor)
		_arguments -s $general $symbols \
			'*'{-p+,--pid=}'[how well these will profile]:process:_sequence _profile_processes'
		;;
	cache) _arguments -s $general $cache_dir ':verb:(list clear)' ;;
	esac
}

_profile "$@"
