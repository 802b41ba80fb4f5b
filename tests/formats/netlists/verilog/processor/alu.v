`include "opcodes.vh"
module alu #(parameter WIDTH = 4) (
  input [2:0] opcode,
  input [WIDTH-1:0] accumulator, operand, constant,
  output reg [WIDTH-1:0] result
);
  always @* case (opcode)
    `LOAD_CONSTANT: result = constant;
    `ADD: result = accumulator + operand;
`ifdef HAS_SUBTRACT
    `SUBTRACT: result = accumulator - operand;
`endif
    `LOAD: result = operand;
    default: result = accumulator;
  endcase
endmodule
