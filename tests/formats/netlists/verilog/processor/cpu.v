`include "opcodes.vh"
module cpu #(parameter WIDTH = 4, parameter [4:0] START = 0) (
  input reset,
  input [7:0] instruction,
  input clock,
  output reg [4:0] address,
  output signed [WIDTH-1:0] data,
  output valid, halted
);
  wire [2:0] opcode = instruction[7:5];
  wire [WIDTH-1:0] constant = instruction[4:0];
  wire [WIDTH-1:0] operand, result;
  reg [WIDTH-1:0] accumulator;
  alu #(WIDTH) alu (opcode, accumulator, operand, constant, result);
  registers #(WIDTH) registers (clock, !reset && opcode == `STORE, instruction[1:0], accumulator, operand);
  assign data = accumulator, valid = opcode == `OUTPUT, halted = opcode == `HALT;
  always @(posedge clock)
    if (reset) {address, accumulator} <= {START, {WIDTH{1'b0}}};
    else if (!halted) begin
      accumulator <= result;
      address <= opcode == `JUMP_IF_NONZERO && accumulator ? instruction[4:0] : address + 1;
    end
endmodule
