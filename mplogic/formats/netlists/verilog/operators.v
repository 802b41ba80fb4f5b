// Rules for Yosys's `techmap`. They implement the operators that Yosys cannot map to gates, and keep the x that
// IEEE 1364 gives where Yosys's own rules would silently substitute a value.

(* techmap_celltype = "$pow" *)
module power(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  parameter [B_WIDTH-1:0] _TECHMAP_CONSTMSK_B_ = 0, _TECHMAP_CONSTVAL_B_ = 0;
  localparam [B_WIDTH-1:0] MAY_BE_ONE = ~_TECHMAP_CONSTMSK_B_ | _TECHMAP_CONSTVAL_B_;
  localparam WIDTH = Y_WIDTH + A_WIDTH;
  wire [WIDTH-1:0] base = {{Y_WIDTH{A_SIGNED ? A[A_WIDTH-1] : 1'b0}}, A};
  wire [(B_WIDTH+1)*Y_WIDTH-1:0] square, product;
  assign square[Y_WIDTH-1:0] = base, product[Y_WIDTH-1:0] = 1;
  genvar i;
  for (i = 0; i < B_WIDTH; i = i + 1) begin : step
    wire [Y_WIDTH-1:0] s = square[i*Y_WIDTH +: Y_WIDTH], p = product[i*Y_WIDTH +: Y_WIDTH];
    wire [Y_WIDTH-1:0] factor = B[i] ? s : 1;
    if (MAY_BE_ONE[i] === 1'b0) assign product[(i+1)*Y_WIDTH +: Y_WIDTH] = p;
    else assign product[(i+1)*Y_WIDTH +: Y_WIDTH] = p * factor;
    if (MAY_BE_ONE >> i + 1 !== 0) assign square[(i+1)*Y_WIDTH +: Y_WIDTH] = s * s;
  end
  wire [Y_WIDTH-1:0] unsigned_power = product[B_WIDTH*Y_WIDTH +: Y_WIDTH];
  if (B_SIGNED) assign Y = !B[B_WIDTH-1] || base == 1 || &base ? unsigned_power : base == 0 ? {Y_WIDTH{1'bx}} : 0;
  else assign Y = unsigned_power;
endmodule

(* techmap_celltype = "$div $mod" *)
module division(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1, _TECHMAP_CELLTYPE_ = "";
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] result;
  if (A_SIGNED && B_SIGNED) assign result = _TECHMAP_CELLTYPE_ == "$div" ? $signed(A) / $signed(B) : $signed(A) % $signed(B);
  else assign result = _TECHMAP_CELLTYPE_ == "$div" ? A / B : A % B;
  assign Y = |B ? result : {Y_WIDTH{1'bx}};
endmodule

// A select whose index is a signal. Bits beyond the vector are x.
(* techmap_celltype = "$shiftx" *)
module part_select(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] value, in_range;
  \$shift #(.A_SIGNED(0), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
    shift_value (.A(A), .B(B), .Y(value)), shift_mask (.A({A_WIDTH{1'b1}}), .B(B), .Y(in_range));
  assign Y = value | ~in_range & {Y_WIDTH{1'bx}};
endmodule

// No signal is ever x or z, so none is identical to a constant that holds one.
(* techmap_celltype = "$eqx $nex" *)
module identity(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1, _TECHMAP_CELLTYPE_ = "";
  parameter [A_WIDTH-1:0] _TECHMAP_CONSTMSK_A_ = 0, _TECHMAP_CONSTVAL_A_ = 0;
  parameter [B_WIDTH-1:0] _TECHMAP_CONSTMSK_B_ = 0, _TECHMAP_CONSTVAL_B_ = 0;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire _TECHMAP_FAIL_ = ^{_TECHMAP_CONSTMSK_A_ & _TECHMAP_CONSTVAL_A_, _TECHMAP_CONSTMSK_B_ & _TECHMAP_CONSTVAL_B_} !== 1'bx;
  assign Y = _TECHMAP_CELLTYPE_ == "$nex";
endmodule
