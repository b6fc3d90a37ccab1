# parked.rb FILE: parks threads in all kinds of frames, writes their backtraces, and stops itself.

def park = sleep

module Shop
  class Cart
    def initialize = total

    def total
      [1].map do
        { a: 1 }.each_pair { Shop.größe }
      end
    end
  end

  def self.größe
    "a" =~ /a/
    Integer("no number")
  rescue ArgumentError
    park
  end

  class Till
    define_method(:ring) { park }
  end
end

def in_fiber = Fiber.new { Shop::Till.new.ring }.resume

# Lines far from the first take the blocks of the index.
def far_lines
  source = "def far\n#{"x = rand\n" * 700}#{"\n" * 400}park\n#{"x = rand\n" * 20}end"
  eval(source, nil, "/srv/лавка/far.rb")
  far
end

threads = [-> { Shop::Cart.new }, -> { in_fiber }, -> { far_lines }].map do |work|
  Thread.new { work.call }.tap { |thread| sleep(0.01) until thread.stop? }
end
File.write(ARGV[0], threads.flat_map { |thread|
  thread.backtrace_locations.reverse.map do |place|
    [thread.native_thread_id, place.label, place.path, place.lineno].join("\t") + "\n"
  end
}.join)
Process.kill(:STOP, Process.pid)
