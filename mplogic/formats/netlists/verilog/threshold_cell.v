// A threshold unit: y is 1 when the weights of the active bits of x reach THRESHOLD and veto is 0.
// WEIGHTS holds a signed number of BITS bits for each bit of x, in the same order.
module threshold_cell #(
  parameter N = 1,
  parameter BITS = 16,
  parameter [N*BITS-1:0] WEIGHTS = 1,
  parameter signed [63:0] THRESHOLD = 1
) (
  input [N-1:0] x,
  input veto,
  output y
);
  // An input of negative weight counts when it is 0, so that every term is positive.
  function is_negative(input integer i);
    is_negative = WEIGHTS[i*BITS + BITS-1];
  endfunction
  function [BITS-1:0] get_magnitude(input integer i);
    get_magnitude = is_negative(i) ? -WEIGHTS[i*BITS +: BITS] : WEIGHTS[i*BITS +: BITS];
  endfunction
  function [63:0] sum_magnitudes(input only_negative);
    integer i;
    begin
      sum_magnitudes = 0;
      for (i = 0; i < N; i = i + 1)
        if (is_negative(i) || !only_negative) sum_magnitudes = sum_magnitudes + get_magnitude(i);
    end
  endfunction
  localparam signed [63:0] SHIFTED_THRESHOLD = THRESHOLD + $signed(sum_magnitudes(1)), MAX_SUM = sum_magnitudes(0);

  // A unary (thermometer) counter: bit k is 1 once the partial sum reaches k. It synthesizes to few gates.
  localparam UNARY_MAX = SHIFTED_THRESHOLD > 0 && SHIFTED_THRESHOLD <= 512 && N <= 32 ? SHIFTED_THRESHOLD : 1;
  // The shift count is clamped to UNARY_MAX, because Yosys evaluates only the low 32 bits of a constant shift count.
  function integer get_shift_count(input integer i);
    get_shift_count = get_magnitude(i) < UNARY_MAX ? get_magnitude(i) : UNARY_MAX;
  endfunction
  function compare_unary(input [N-1:0] bits);
    integer i;
    reg [UNARY_MAX:0] counter;
    begin
      counter = 1;
      for (i = 0; i < N; i = i + 1)
        counter = counter | {(UNARY_MAX+1){bits[i] ^ is_negative(i)}} & ~(~counter << get_shift_count(i));
      compare_unary = counter[UNARY_MAX];
    end
  endfunction

  function compare_binary(input [N-1:0] bits);
    integer i;
    reg [$clog2(MAX_SUM + 2)-1:0] sum;
    begin
      sum = 0;
      for (i = 0; i < N; i = i + 1)
        sum = sum + (bits[i] ^ is_negative(i) ? get_magnitude(i) : 1'b0);
      compare_binary = sum >= SHIFTED_THRESHOLD;
    end
  endfunction

  generate
    if (SHIFTED_THRESHOLD <= 0) assign y = !veto;
    else if (SHIFTED_THRESHOLD == UNARY_MAX) assign y = compare_unary(x) && !veto;
    else assign y = compare_binary(x) && !veto;
  endgenerate
endmodule
