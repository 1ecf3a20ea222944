pub mod foresee;
pub mod hazard;
pub mod hosts;
