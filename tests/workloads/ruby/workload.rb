# What the Ruby workloads share, as workload.py is for Python's.

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def burn(seconds)
  deadline = cpu_time + seconds
  while cpu_time < deadline
    count = 0
    count += 1 while count < 20_000
  end
end

def warm_up
  return unless ENV["WORKLOAD_GATED"]

  $stdout.syswrite("ready\n")
  burn(0.005) until IO.select([$stdin], nil, nil, 0.001)
  $stdin.gets
end
