# split.rb SECONDS: three functions that take 50, 30 and 20% of the time.

require_relative "workload"

class Cart
  def total(size)
    left = 5 * size
    left -= 1 while left > 0
  end

  def self.tax(size)
    left = 3 * size
    left -= 1 while left > 0
  end
end

def ship(size)
  left = 2 * size
  left -= 1 while left > 0
end

def round(size)
  Cart.new.total(size)
  Cart.tax(size)
  ship(size)
end

def work(deadline)
  size = 9973
  round(size = 5000 + size * 75 % 9973) while cpu_time < deadline
end

warm_up
work(cpu_time + Float(ARGV[0]))
