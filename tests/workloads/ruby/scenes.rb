# scenes.rb SCENE ARGUMENT...: see tests/e2e/test_interpreters.py.

require_relative "workload"

def ping(depth) = pong(depth - 1)
def pong(depth) = depth > 1 ? ping(depth - 1) : burn(Float(ARGV[2] || 0.2))
def recursion(depth, *) = ping(Integer(depth))

# Each is freed before the next, which gets its addresses.
def churn
  400.times do |number|
    made = Class.new
    made.class_eval("def made_#{1000 + number}(seconds) = burn(seconds)", "made_#{1000 + number}.rb")
    number.even? ? even(made.new, number) : odd(made.new, number)
    GC.start(full_mark: false)
  end
end

def even(object, number) = object.__send__("made_#{1000 + number}", 0.001)
def odd(object, number) = object.__send__("made_#{1000 + number}", 0.001)

def left_leaf(number) = number + 1
def right_leaf(number) = number - 1
def left(list) = list.map { |number| left_leaf(number) }
def right(list) = list.sort_by { |number| right_leaf(number) }

# Nearly all of its time goes into calls and returns.
def calls
  deadline = cpu_time + 0.5
  while cpu_time < deadline
    200.times do
      left([1, 2, 3])
      right([1, 2, 3])
    end
  end
end

def called_back = burn(0.2)

def through_c(library)
  require "fiddle"
  call_back = Fiddle::Function.new(Fiddle.dlopen(library)["call_back"], [Fiddle::TYPE_VOIDP],
                                   Fiddle::TYPE_VOID, need_gvl: true)
  call_back.call(Fiddle::Closure::BlockCaller.new(Fiddle::TYPE_VOID, []) { called_back })
end

def in_thread = burn(0.2)
def in_fiber = burn(0.002)
def in_child = burn(0.2)

def kinds
  Thread.new { in_thread }.join
  fibers = Array.new(4) { Fiber.new { Fiber.yield(in_fiber) while true } }
  25.times { fibers.each(&:resume) }
  Process.wait(fork { in_child })
end

class Original
  def copied = burn(0.1)
end

# None of them may get the name of another, or of its own variable.
def classes
  Class.new do
    @table = "Users".freeze
    def anonymous = burn(0.1)
  end.new.anonymous
  Object.const_set(:Copy, Original.dup).new.copied
  Original.instance_variable_set(:@table, "Users".freeze)
  Original.new.copied
end

def long_names
  eval("def #{"n" * 600} = burn(0.1)", nil, "/#{"d" * 600}/long.rb")
  __send__("n" * 600)
end

def naps = 6.times { sleep(0.05) }
def brief = burn(0.02)

warm_up
__send__(*ARGV)
